#pragma once

#include <bit>
#include <cmath>

#include "nearkit/scan.h"
#include "runtime/context.h"
#include "sums/block_scan.h"

namespace nearkit::detail {

/// nearkit::inclusive_scan with its checks, on the host and on the context's GPU. T is int64_t or double.
template <class T>
void scan(Context& context, const VectorView& values, std::span<T> sums);
template <class T>
void scan_on_device(Context& context, const VectorView& values, std::span<T> sums);

/// Throws unless the sums suit the values. Returns whether there are any.
template <class T>
bool check_scan(const VectorView& values, std::span<T> sums);

/// Whether every sum in a block is sure to be in range, from the sum before it and the kernel's magnitude bound.
inline bool is_safe(int64_t offset, int64_t magnitude) {
  return std::abs(static_cast<double>(offset)) + (static_cast<double>(magnitude) + 1) * kScanBlock < 0x1.fp62;
}
inline bool is_safe(double offset, int64_t magnitude) {
  return std::abs(offset) + std::bit_cast<double>(magnitude) * kScanBlock < 0x1p1023;
}

}  // namespace nearkit::detail
