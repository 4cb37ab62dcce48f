// The layouts in which kernels read centers. A panel is the centers that a kernel takes at a time.
#pragma once

#include "kernels/prepare.h"
#include "kernels/screens.h"
#include "runtime/storage.h"

namespace nearkit::detail {

/// Gives the lanes that fill up a panel a score that no center can beat.
constexpr float kPaddingNorm = 1e38F;

/// For the narrow screens: centered, row after row, and filled up to whole panels with centers that cannot win.
class NarrowCenters {
 public:
  NarrowCenters() = default;

  /// Takes float64 centers. The products form holds -2 c, and the differences form c.
  NarrowCenters(Target host, const Array& centers, const kernels::Centering& centering, float slack, bool products,
                int64_t panel);

  /// The panels that hold `count` centers from `first` on, where a panel begins.
  [[nodiscard]] kernels::NarrowRun run(int64_t first, int64_t count) const;

 private:
  int64_t cols_ = 0, panel_ = 1;
  Vector<float> values_, norms_;
};

/// An 8-bit dot product over more columns could overflow int32.
constexpr int64_t kMaxByteCols = 32768;

/// Rows as center_rows or quantize_rows leaves them. For float32 rows only the values and the norms are used.
struct EncodedRows {
  Storage<std::byte> values;
  Storage<float> norms, steps, residuals;
  Storage<float> lengths;    // Of the integers. For centers only.
  Storage<int32_t> offsets;  // The dot products of the integers with the rows' zero. For centers only.

  /// Rows are padded with zeros to this many columns.
  static int64_t padded_cols(int64_t cols) { return round_up(cols, 16); }

  /// What a row takes in `type`, with its norm, step and residual.
  static int64_t row_bytes(int64_t cols, ElementType type) {
    return padded_cols(cols) * element_size(type) + kTermBytes;
  }
  static constexpr int64_t kTermBytes = 3 * sizeof(float);

  void reserve(int64_t rows, int64_t value_bytes) {
    values.reserve(rows * value_bytes, std::byte{0});
    reserve_terms(rows);
  }

  void reserve_terms(int64_t rows) {
    norms.reserve(rows);
    steps.reserve(rows);
    residuals.reserve(rows);
  }

  /// `count` rows from `first` on, of which `index` lists some.
  [[nodiscard]] kernels::ListedRows listed(ElementType type, int64_t cols, int64_t first, int64_t count,
                                           std::span<const int32_t> index) const;
};

/// For the wide screens: encoded, and interleaved as (lane * depth + col % depth, col / depth, panel).
class Panels {
 public:
  struct Layout {
    int panel = 0;  // Centers in a panel.
    int depth = 0;  // Columns in a lane of 32 bits: one float, two int16 or four int8.

    template <class Call>
    static Layout of(const Kernel<Call>& kernel) {
      return {kernel.parameter("panel"), kernel.parameter("depth")};
    }
    [[nodiscard]] int64_t lanes(int64_t cols) const { return ceil_div(cols, depth); }
    [[nodiscard]] int64_t center_bytes(int64_t cols) const { return 4 * lanes(cols) + EncodedRows::kTermBytes; }
    bool operator==(const Layout&) const = default;
  };

  /// Makes room for `count` centers. The kernels will be given `norm_factor` times each squared length.
  void reset(Layout layout, int64_t count, int64_t cols, float slack, float norm_factor);

  /// All that it holds is one run of bytes. A saved index has a copy, so a change to them needs a new kRevision.
  static constexpr uint64_t kRevision = 1;
  static int64_t bytes(Layout layout, int64_t count, int64_t cols);
  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
  /// In place of reset() and pack(): reads such a copy where it is.
  void borrow(Layout layout, int64_t count, int64_t cols, const std::byte* copy);

  /// Fills one panel with the first `count` rows. Threads may fill different panels at once.
  void pack(const EncodedRows& encoded, int64_t count, int64_t panel);

  /// The panels that hold `count` centers from `first` on, where a panel begins.
  [[nodiscard]] kernels::PanelRun run(int64_t first, int64_t count) const;

  [[nodiscard]] Layout layout() const { return layout_; }
  [[nodiscard]] const float* norms() const { return norms_; }
  [[nodiscard]] const float* steps() const { return steps_; }

 private:
  /// Among a panel's centers, each counted in its own steps.
  struct Largest {
    float norm = 0, residual = 0;
  };

  Layout layout_;
  int64_t cols_ = 0;
  int64_t lanes_ = 0;  // Of 32 bits, for each center.
  float slack_ = 0, norm_factor_ = 0;
  Storage<std::byte> own_;
  std::span<const std::byte> bytes_;
  uint32_t* values_ = nullptr;
  float *norms_ = nullptr, *steps_ = nullptr;
  int32_t* offsets_ = nullptr;
  Largest* largest_ = nullptr;
};

/// For the matrix kernels: float64 rows, interleaved as (lane, col, panel) in `room`.
Array pack_float64_panels(const Array& rows, int64_t panel, Storage<double>& room);

}  // namespace nearkit::detail
