// Results hold their warnings as plain strings. The tool and the Python module look up the fields here.
#pragma once

#include <map>
#include <utility>

#include "runtime/fault.h"

namespace nearkit::detail {

enum class WarningKind { general, few_clusters };

struct Warning {
  Place place{};
  std::string cause{};
  WarningKind kind = WarningKind::general;
};

/// While it lives, it keeps the fields of the warnings that are worded on its thread, which is where a call warns.
class WarningLog {
 public:
  WarningLog() : outer_(std::exchange(current_, this)) {}
  WarningLog(const WarningLog&) = delete;
  WarningLog& operator=(const WarningLog&) = delete;
  ~WarningLog() { current_ = outer_; }

  /// A text that was not made by worded() is a general warning without a place.
  static Warning fields(const std::string& words) {
    return current_ != nullptr && current_->known_.contains(words) ? current_->known_[words] : Warning{.cause = words};
  }

 private:
  friend std::string worded(const Warning& warning);
  static inline thread_local WarningLog* current_ = nullptr;
  WarningLog* outer_;
  std::map<std::string, Warning> known_;
};

/// The text for a result.
inline std::string worded(const Warning& warning) {
  std::string words = warning.place.words() + warning.cause;
  if (WarningLog::current_ != nullptr) WarningLog::current_->known_[words] = warning;
  return words;
}

}  // namespace nearkit::detail
