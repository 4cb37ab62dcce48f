// Lists of rows within a block, and the constant lists that kernels take when there is nothing to choose.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

namespace nearkit::detail {

/// No block or list is longer.
constexpr int kMaxBlockRows = 2048;

/// Kernels with rows in the lanes read and write whole tiles. Every tile size divides this.
constexpr int kRowPadding = 64;

using Picks = std::span<const int32_t>;

/// 0, 1, ..., count - 1.
Picks all_rows(int64_t count);
Picks zeros(int64_t count);
Picks ones(int64_t count);
std::span<const double> unit_weights(int64_t count);

/// Writes to `out` the rows below `count` that pass a test. The test runs without branches, so that it vectorises if
/// it captures by value, and then only the rows that passed cost anything.
template <class Test>
Picks list_rows(int count, int32_t* out, Test test) {
  constexpr int kStretch = 64;
  size_t size = 0;
  for (int from = 0; from < count; from += kStretch) {
    std::array<uint8_t, kStretch> passed{};
    if (count - from >= kStretch) {
      for (int i = 0; i < kStretch; ++i) passed[i] = test(from + i) ? 1 : 0;
    } else {
      for (int i = 0; i < count - from; ++i) passed[i] = test(from + i) ? 1 : 0;
    }
    uint64_t mask = 0;
    int shift = 0;
    for (const uint64_t bytes : std::bit_cast<std::array<uint64_t, kStretch / 8>>(passed)) {
      // The product has the low bit of each of the eight bytes in its top byte.
      mask |= (bytes * 0x0102040810204080U >> 56) << shift;
      shift += 8;
    }
    for (; mask != 0; mask &= mask - 1) out[size++] = from + std::countr_zero(mask);
  }
  return {out, size};
}

}  // namespace nearkit::detail
