// Results hold their warnings as plain text. The tool and the Python module word some of them in their own terms.
#pragma once

#include <functional>
#include <utility>

#include "runtime/context.h"

namespace nearkit::detail {

struct Warning {
  Place place{};
  std::string cause{};
  bool few_clusters = false;
};

/// While it lives, it words the warnings with fields that calls give on its thread. Without words, one is left out.
class Wording {
 public:
  explicit Wording(std::function<std::string(const Warning&)> words) : words_(std::move(words)) {}
  Wording(const Wording&) = delete;
  Wording& operator=(const Wording&) = delete;
  ~Wording() { current_ = outer_; }

 private:
  friend void warn(Context& context, const Warning& warning);
  static inline thread_local Wording* current_ = nullptr;
  std::function<std::string(const Warning&)> words_;
  Wording* outer_ = std::exchange(current_, this);
};

/// As Context::warn, on the calling thread.
inline void warn(Context& context, const Warning& warning) {
  const Wording* own = Wording::current_;
  const std::string words = own != nullptr ? own->words_(warning) : warning.place.words() + warning.cause;
  if (!words.empty()) context.warn(words);
}

}  // namespace nearkit::detail
