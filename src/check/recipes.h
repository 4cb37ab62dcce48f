// A recipe for every kernel in the table. To add one, define the function of the kernel's name in a *_cases.cpp
// file: the link fails until it is there. A reference is plain float64 or integer arithmetic, and shares no code
// with the kernels or the driver.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "check/ordered_sum.h"
#include "check/setup.h"

namespace nearkit::check {

using detail::ceil_div, detail::round_up;
using enum ElementType;

/// What an output holds where the kernel has to leave it alone.
constexpr double kUntouched = -7;

constexpr double kLargest = std::numeric_limits<double>::max();

/// Between a row of each of two matrices.
inline double squared_distance(const Tensor& a, int64_t i, const Tensor& b, int64_t j, bool wide = false) {
  return ordered_sum(a.extent(0), wide, [&](int64_t col) { return square(a(col, i) - b(col, j)); });
}

/// The lowest of distance(i) for i below `count`, and the first i that has it.
std::pair<double, int64_t> lowest_of(int64_t count, const auto& distance) {
  std::pair<double, int64_t> best(HUGE_VAL, 0);
  for (int64_t i = 0; i < count; ++i) best = std::min(best, {distance(i), i});
  return best;
}

/// A call of the size that the driver makes.
struct TypicalCall {
  Shape shape;
  std::string_view variant{};  // Empty for every variant.
};

struct Recipe {
  Case (*make)(Setup&);
  std::vector<TypicalCall> typical;
};

namespace recipes {
#define NEARKIT_KERNEL(name) Recipe name();
#include "kernel_list.inc"
#undef NEARKIT_KERNEL
}  // namespace recipes

}  // namespace nearkit::check
