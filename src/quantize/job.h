// What the parts of quantize share.
#pragma once

#include <algorithm>
#include <cstdint>

#include "nearkit/quantize.h"
#include "runtime/context.h"

namespace nearkit::detail {

/// Red in the lowest byte, then green, blue and alpha. All colours under alpha 0 are kClear.
using Color = uint32_t;

constexpr Color kClear = 0, kOpaqueBlack = 0xff000000;

constexpr int channel_of(Color color, int channel) { return static_cast<int>(color >> (8 * channel) & 255); }
constexpr bool is_opaque(Color color) { return color >= kOpaqueBlack; }

/// The Context and the options of one call.
class QuantizeJob : public Context {
 public:
  explicit QuantizeJob(const QuantizeOptions& options) : Context(options.execution, "quantize"), options_(options) {}

  [[nodiscard]] const QuantizeOptions& options() const { return options_; }

  /// For calls on the groups of colours. They stay on the host, as a GPU's scores could end k-means at another update.
  [[nodiscard]] Execution inner(int64_t rows) const {
    Execution execution = inner_execution();
    execution.target = target().name();
    // On few rows, threads would only wait for each other.
    execution.threads = static_cast<int>(std::clamp<int64_t>(rows / 4096, 1, workers()));
    return execution;
  }

 private:
  const QuantizeOptions& options_;
};

}  // namespace nearkit::detail
