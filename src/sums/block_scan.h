// The two passes of the inclusive scan, for int64 or double.
#pragma once

#include <vector>

#include "kernels/sums.h"
#include "runtime/storage.h"

namespace nearkit::detail {

/// The scan works on blocks of 32 segments of 32 values. This fixes the order in which floats are added.
constexpr int64_t kScanSegment = 32, kScanBlock = kScanSegment * kScanSegment;

template <class T>
class BlockScan {
 public:
  explicit BlockScan(Target target) : totals_(target, element_type_of<T>()), sums_(target, element_type_of<T>()) {}

  /// Each block's sum, and a bound on its magnitudes as generators/algorithms/scan.h defines it.
  void totals(const T* values, int64_t blocks, T* sums, int64_t* magnitudes) const {
    totals(Array::vector(values, blocks * kScanBlock), sums, magnitudes);
  }
  void totals(const Array& values, T* sums, int64_t* magnitudes) const {
    const int64_t blocks = values.cols() / kScanBlock;
    totals_.with_transfers(
        {.values = values, .totals = Array::vector(sums, blocks), .magnitudes = std::span(magnitudes, blocks)});
  }

  /// The inclusive sums, given the sum of all the values before each block.
  void sums(const T* values, int64_t blocks, const T* offsets, T* out) const {
    sums(Array::vector(values, blocks * kScanBlock), offsets, Array::vector(out, blocks * kScanBlock));
  }
  void sums(const Array& values, const T* offsets, const Array& out) const {
    const int64_t blocks = values.cols() / kScanBlock;
    const Array segments = out.shaped({{kScanSegment}, {kScanSegment, kScanSegment}, {blocks, kScanBlock}});
    sums_.with_transfers({.values = values, .offsets = Array::vector(offsets, blocks), .sums = segments});
  }

  /// Scans on this thread. Both arrays have room for whole blocks, and the sums cannot overflow.
  void scan(const T* values, int64_t count, T* out) const {
    T offset = 0;
    for (int64_t begin = 0; begin < count; begin += kScanBlock) {
      sums(values + begin, 1, &offset, out + begin);
      offset = out[begin + kScanBlock - 1];
    }
  }

 private:
  Kernel<kernels::ScanTotals> totals_;
  Kernel<kernels::ScanSums> sums_;
};

}  // namespace nearkit::detail
