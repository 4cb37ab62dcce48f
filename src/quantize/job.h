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

/// The Context of one call, which also lends what is left of its memory to the calls that it makes.
class QuantizeJob : public Context {
 public:
  explicit QuantizeJob(const QuantizeOptions& options) : Context(options.execution, "quantize"), options_(options) {}

  [[nodiscard]] const QuantizeOptions& options() const { return options_; }
  [[nodiscard]] Target kernel_target() const { return on_gpu() ? gpu() : target(); }

  void claim(int64_t bytes) {
    require_memory(bytes);
    claimed_ += bytes;
  }

  /// For calls on the groups of colours. They stay on the host, as a GPU's scores could end k-means at another update.
  [[nodiscard]] Execution inner(int64_t rows) const {
    Execution execution = options_.execution;
    execution.target = target().name();
    // On few rows, threads would only wait for each other.
    execution.threads = static_cast<int>(std::clamp<int64_t>(rows / 4096, 1, workers()));
    if (execution.memory > 0) execution.memory = std::max<int64_t>(execution.memory - claimed_, 1);
    return execution;
  }

  /// As for_blocks, for tasks that call a kernel on kernel_target(). A device takes its calls from one thread.
  void for_kernel_blocks(int64_t rows, int block_rows, const std::function<void(const Block&, int)>& task) {
    if (!on_gpu()) return for_blocks(rows, block_rows, task);
    for (int64_t index = 0; index * block_rows < rows; ++index) {
      poll();
      task(block_at(index, rows, block_rows), 0);
    }
  }

 private:
  const QuantizeOptions& options_;
  int64_t claimed_ = 0;
};

}  // namespace nearkit::detail
