// Exact conversions between float64 and integer limbs. Limb l counts multiples of units(l), and the units are
// rising powers of two, at most 2^50 apart. Every product here is exact, so fusing one into an addition changes
// nothing.
#pragma once

#include <utility>
#include <vector>

#include "algorithms/common.h"

namespace nearkit::algorithms {

/// x as two parts of at most 26 significant bits each.
inline std::pair<Expr, Expr> halves(const Expr& x) {
  const Expr bits = reinterpret<uint64_t>(x) + Expr(uint64_t{1} << 26);
  const Expr high = reinterpret<double>(bits & Expr(~uint64_t{0} << 27));
  return {high, strict_float(x - high)};
}

/// float64 terms whose sum is exactly weight * x.
inline std::vector<Expr> exact_product(const Expr& weight, const Expr& x) {
  const auto [w1, w2] = halves(weight);
  if (x.type() != Float(64)) return {strict_float(w1 * f64(x)), strict_float(w2 * f64(x))};
  const auto [x1, x2] = halves(x);
  return {strict_float(w1 * x1), strict_float(w1 * x2), strict_float(w2 * x1), strict_float(w2 * x2)};
}

/// The units of the limbs, and of one more above them. A stack has a column of them for each problem.
struct Units {
  Units(ImageParam given, Expr which_problem = {}) : all(std::move(given)), problem(std::move(which_problem)) {}

  Expr operator()(const Expr& which) const { return problem.defined() ? all(which, problem) : all(which); }
  [[nodiscard]] Expr top() const { return extent(all) - 2; }

  ImageParam all;
  Expr problem;
};

/// The digits of the terms in one limb, added up. A term's digit is (the term rounded to this limb's unit) minus
/// (the term rounded to the next limb's), so its digits over all limbs make the term.
inline Expr digit(const std::vector<Expr>& terms, const Units& units, const Expr& which) {
  const auto magic = [&](const Expr& l) { return strict_float(units(l) * Expr(0x1.8p52)); };
  const auto remainder = [](const Expr& x, const Expr& big) { return strict_float(x - ((x + big) - big)); };
  const Expr top = units.top(), next = strict_float(units(which + 1) * power_of_two(52));
  Expr sum = cast<int64_t>(0);
  for (const Expr& x : terms) {
    // From `next` up, x is a multiple of the next unit as it stands.
    const Expr sign = reinterpret<uint64_t>(x) & Expr(uint64_t{1} << 63);
    const Expr general =
        select(abs(x) < next, remainder(x, reinterpret<double>(reinterpret<uint64_t>(next) | sign)), 0);
    // The two top limbs need less of that, which pays where a schedule knows the number of limbs.
    const Expr rest = select(which == top, x, which == top - 1, remainder(x, magic(which + 1)), general);
    sum += reinterpret<int64_t>(strict_float(rest + magic(which))) - reinterpret<int64_t>(magic(which));
  }
  return sum;
}

/// An unevaluated sum, with about 106 significant bits.
struct DoubleDouble {
  Expr high, low;

  /// Adds x, and keeps the rounding error in the low part.
  [[nodiscard]] DoubleDouble plus(const Expr& x) const {
    const Expr sum = strict_float(high + x), back = strict_float(sum - high);
    return {sum, strict_float(low + ((high - (sum - back)) + (x - back)))};
  }

  /// The same value with the high part rounded to nearest.
  [[nodiscard]] DoubleDouble normalized() const { return DoubleDouble{high, f64(0)}.plus(low); }
};

/// An integer below 2^51 in magnitude as a float64, without the conversion that only AVX-512 has for vectors.
inline Expr small_to_float(const Expr& integer) {
  const Expr magic(0x1.8p52);
  return strict_float(reinterpret<double>(integer + reinterpret<int64_t>(magic)) - magic);
}

}  // namespace nearkit::algorithms
