// Lists of rows within a block, and the constant lists that kernels take when there is nothing to choose.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "kernel_limits.h"

namespace nearkit::detail {

/// No block or list is longer.
constexpr int kMaxBlockRows = 2048;
static_assert(kMaxBlockRows % kRowPadding == 0);

using Indices = std::span<const int32_t>;

/// 0, 1, ..., count - 1.
Indices all_rows(int64_t count);
Indices zeros(int64_t count);
Indices ones(int64_t count);
std::span<const double> unit_weights(int64_t count);

/// For a list that is not empty.
inline bool all_equal(Indices list) { return std::equal(list.begin() + 1, list.end(), list.begin()); }

/// Writes to `out` the rows below `count` that pass a test. The test runs without branches, so that it vectorises if
/// it captures by value, and then only the rows that passed cost anything.
template <class Test>
Indices list_rows(int count, int32_t* out, Test test) {
  constexpr int kWordBits = 64;
  size_t size = 0;
  for (int from = 0; from < count; from += kWordBits) {
    std::array<uint8_t, kWordBits> passed{};
    if (count - from >= kWordBits) {
      for (int i = 0; i < kWordBits; ++i) passed[i] = test(from + i) ? 1 : 0;
    } else {
      for (int i = 0; i < count - from; ++i) passed[i] = test(from + i) ? 1 : 0;
    }
    uint64_t mask = 0;
    int shift = 0;
    for (const uint64_t bytes : std::bit_cast<std::array<uint64_t, kWordBits / 8>>(passed)) {
      // The product has the low bit of each of the eight bytes in its top byte.
      mask |= (bytes * 0x0102040810204080U >> 56) << shift;
      shift += 8;
    }
    for (; mask != 0; mask &= mask - 1) out[size++] = from + std::countr_zero(mask);
  }
  return {out, size};
}

}  // namespace nearkit::detail
