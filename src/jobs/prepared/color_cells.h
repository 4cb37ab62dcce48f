// For frames of RGB bytes. The colour cube is cut into cells, and a pixel meets only the centers that can win in its
// own.
#pragma once

#include "kernels/argmin.h"
#include "runtime/storage.h"

namespace nearkit::detail {

class ColorCells {
 public:
  /// For each cell, the pixels that wait until they are worth a call of the kernel, and their rows.
  struct Scratch {
    Storage<uint32_t> pixels;
    Storage<int32_t> rows;
  };

  /// Whether sorting so many uint8 rows into cells saves more than it costs.
  static bool suit(int64_t rows, int64_t cols, int64_t k) {
    return cols == 3 && k > 80 && k <= 1024 && rows >= 1 << 16;
  }

  /// Takes dense centers.
  ColorCells(Target target, const uint8_t* centers, int k);

  /// `distances` may be null.
  void label(const MatrixView& rows, int32_t* labels, double* distances, Scratch& scratch) const;

 private:
  static constexpr int kSideBits = 3, kCells = 1 << 3 * kSideBits;

  Kernel<kernels::Argmin> argmin_;
  /// The candidates of cell c are from first_[c] up to first_[c + 1], by rising label. A colour's fourth byte is 0.
  std::array<int32_t, kCells + 1> first_{};
  Storage<uint32_t> colors_;
  Storage<int32_t> labels_;
};

}  // namespace nearkit::detail
