// The limbs of a fixed-point sum.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "data/range.h"
#include "kernels/sums.h"

namespace nearkit::detail {

/// Limbs that hold every digit of every term, with room for all the terms in one int64 each.
struct Limbs {
  std::vector<double> units;  // The value of 1 in each limb, and in one more above.
  int shift = 0;              // Values are divided by 2^shift first, where a limb would lie outside float64.

  /// For `terms` values in a range, each times a weight below 2 that is a multiple of 2^finest_weight.
  Limbs(const Range& values, int finest_weight, int64_t terms);

  [[nodiscard]] int64_t count() const { return std::ssize(units) - 1; }
  [[nodiscard]] double factor() const { return std::ldexp(1.0, -shift); }

  /// The shape of the sums of k labels, as (col, limb, label).
  [[nodiscard]] Array shape(const Array& sums, int64_t cols, int64_t k) const {
    return sums.shaped({{cols}, {count(), cols}, {k, count() * cols}});
  }
};

/// The sum of limbs[i * stride] * 2^exponents[i], rounded once. The exponents rise, by at most 50 at a time.
double rounded_sum(const int64_t* limbs, int64_t stride, std::span<const int> exponents);

/// The kernel `quotients` gives a sum to about 90 bits, as high + low. So `high` is that sum rounded once, unless this
/// says that it lies near the middle of two float64 values.
inline bool is_near_tie(double high, double low) { return high + low * (1 + 0x1p-20) != high; }

/// Replaces each word by its sum over all the ranks.
using SumOverRanks = std::function<void(std::span<int64_t>)>;

/// The exponent of the smallest float64.
constexpr int kFinestExponent = -1074;

/// A weight can double a value, splitting can round it up, and digits are signed.
constexpr int kHeadroomBits = 3;

/// The limbs of values below 2^kHighestTop do not overflow float64.
constexpr int kHighestTop = 890;

/// The shift that values below 2^top need.
constexpr int overflow_shift(int top) { return top > kHighestTop ? 140 : 0; }

}  // namespace nearkit::detail
