// Sums over columns in the order that docs/exactness.md defines.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

namespace nearkit::check {

inline double square(double x) { return x * x; }

/// Narrow rows from left to right, and wide ones in eight partial sums.
double ordered_sum(int64_t cols, bool wide, const auto& term) {
  std::array<double, 8> p{};
  for (int64_t col = 0; col < cols; ++col) p[wide ? col % 8 : 0] += term(col);
  return wide ? ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7])) : p[0];
}

double root_of_squares(int64_t cols, const auto& term) {
  return std::sqrt(ordered_sum(cols, false, [&](int64_t col) { return square(term(col)); }));
}

}  // namespace nearkit::check
