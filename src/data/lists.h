// Lists of rows within a block, and the constant lists that kernels take when there is nothing to choose.
#pragma once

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

}  // namespace nearkit::detail
