// Sums in fixed point, which no order of addition can change.
#pragma once

#include <optional>

#include "algorithms/fixed_point.h"

namespace nearkit::algorithms {

/// The digit of factor * weight * x, or of factor * x. The factor is a power of two.
inline Expr weighted_digit(const Expr& x, const std::optional<Expr>& weight, const Expr& factor,
                           const ImageParam& units) {
  if (!weight && !x.type().is_float()) return cast<int64_t>(x);
  // A narrower x keeps its type, so that its product has two terms and not four.
  if (weight && x.type() != Float(64)) return digit(exact_product(strict_float(*weight * factor), x), units, limb);
  const Expr scaled = x.type() == Float(64) ? strict_float(x * factor) : x;
  return digit(weight ? exact_product(*weight, scaled) : std::vector{f64(scaled)}, units, limb);
}

/// Entry i adds row index(i) to label labels(i), times(i) times over. A negative count takes the row away.
struct AggregateInputs {
  ImageParam rows, index, labels, times;
  std::optional<ImageParam> weights;  // One for each entry.
  ImageParam units;
  Expr factor, label_count;
};

/// sums(col, limb, label) and counts(label) are updated in place.
struct Aggregate {
  Func sums{"sums"}, counts{"counts"};
  RDom entries;
};

inline Aggregate aggregate(const AggregateInputs& in) {
  Aggregate s{.entries = RDom(0, extent(in.index))};
  const Expr label = unsafe_promise_clamped(in.labels(s.entries), 0, in.label_count - 1),
             times = cast<int64_t>(in.times(s.entries));
  const Expr x = in.rows(col, pick(in.index, s.entries, extent(in.rows, 1)));
  const auto weight = in.weights ? std::optional<Expr>((*in.weights)(s.entries)) : std::nullopt;
  s.sums(col, limb, center) = undef<int64_t>();
  s.sums(col, limb, label) += weighted_digit(x, weight, in.factor, in.units) * times;
  s.counts(center) = undef<int64_t>();
  s.counts(label) += times;
  return s;
}

/// total(limb) is the sum of times * weight * distance. Distances below 0 count as 0.
struct Score {
  Func total{"total"};
  RDom rows;
};

inline Score score(const ImageParam& distances, const ImageParam& times, const std::optional<ImageParam>& weights,
                   const ImageParam& units, const Expr& factor) {
  Score s{.rows = RDom(0, extent(distances))};
  const auto weight = weights ? std::optional<Expr>((*weights)(s.rows)) : std::nullopt;
  s.total(limb) += weighted_digit(max(distances(s.rows), 0), weight, factor, units) * cast<int64_t>(times(s.rows));
  return s;
}

/// quotient(col, row) = {high, low} is the sum of label index(row), over the divisor of that row. A quotient that
/// float64 can hold comes out exactly, so the mean of equal rows is that row.
struct Quotients {
  Func total{"total"}, quotient{"quotient"};
  RDom limbs;
};

inline Quotients quotients(const ImageParam& sums, const ImageParam& index, const ImageParam& units,
                           const ImageParam& divisors_high, const ImageParam& divisors_low) {
  Quotients s{.limbs = RDom(0, extent(sums, 1))};
  // From the top limb down, so that limbs which cancel do so exactly.
  const Expr which = extent(sums, 1) - 1 - s.limbs;
  const Expr value = sums(col, which, pick(index, row, extent(sums, 2)));
  s.total(col, row) = {f64(0), f64(0)};
  const DoubleDouble next = DoubleDouble{s.total(col, row)[0], s.total(col, row)[1]}
                                .plus(strict_float(small_to_float(value >> 32) * power_of_two(32) * units(which)))
                                .plus(strict_float(small_to_float(value & Expr(int64_t{0xffffffff})) * units(which)));
  s.total(col, row) = {next.high, next.low};

  const DoubleDouble total = DoubleDouble{s.total(col, row)[0], s.total(col, row)[1]}.normalized();
  const Expr divisor = divisors_high(row), first = strict_float(total.high / divisor);
  Expr rest = total.high;
  for (const Expr& term : exact_product(divisor, first)) rest = strict_float(rest - term);
  const Expr second = strict_float(((rest + total.low) - first * divisors_low(row)) / divisor);
  const DoubleDouble quotient = DoubleDouble{first, second}.normalized();
  s.quotient(col, row) = {quotient.high, quotient.low};
  return s;
}

}  // namespace nearkit::algorithms
