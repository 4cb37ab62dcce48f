// Centers as the wide kernels read them: encoded, and interleaved a panel at a time.
#pragma once

#include <vector>

#include "search/encoder.h"

namespace nearkit::detail {

/// An 8-bit dot product over more columns could overflow int32.
constexpr int64_t kMaxByteCols = 32768;

/// The longest center and the largest residual among some centers, each in its own steps.
struct Spread {
  float longest = 0, roughest = 0;

  void include(const Spread& other) {
    longest = std::max(longest, other.longest);
    roughest = std::max(roughest, other.roughest);
  }
};

/// Consecutive panels, in the order of the kernels' arguments.
struct PanelRun {
  Array centers, norms, steps, offsets;
  Spread spread;
};

class Panels {
 public:
  struct Layout {
    int panel = 0;  // Centers in a panel.
    int depth = 0;  // Columns in a lane of 32 bits: one float, two int16 or four int8.

    static Layout of(const Kernel& kernel) { return {kernel.parameter("panel"), kernel.parameter("depth")}; }
    [[nodiscard]] int64_t center_bytes(int64_t cols) const { return 4 * ceil_div(cols, depth) + 12; }
    bool operator==(const Layout&) const = default;
  };

  struct Scratch {
    Encoder::Scratch encoder;
    EncodedRows encoded;
  };

  /// Makes room for `count` centers. The kernels will be given `norm_factor` times each squared length.
  void reset(Layout layout, int64_t count, int64_t cols, float slack, float norm_factor);

  /// Fills one panel with the encoder's rows begin + picks[i]. Threads may fill different panels at once.
  void pack(const Encoder& encoder, int64_t begin, Picks picks, int64_t panel, Scratch& scratch);

  [[nodiscard]] PanelRun run(int64_t first_panel, int64_t panels) const;
  [[nodiscard]] Layout layout() const { return layout_; }

 private:
  Layout layout_;
  int64_t cols_ = 0;
  int64_t lanes_ = 0;  // Of 32 bits, for each center.
  float slack_ = 0, norm_factor_ = 0;
  Storage<uint32_t> values_;
  Storage<float> norms_, steps_;
  Storage<int32_t> offsets_;
  std::vector<Spread> spreads_;
};

}  // namespace nearkit::detail
