// Sums in fixed point, which no order of addition can change.
#pragma once

#include <optional>

#include "algorithms/fixed_point.h"

namespace nearkit::algorithms {

/// The digit of factor * weight * x, or of factor * x. The factor is a power of two.
inline Expr weighted_digit(const Expr& x, const std::optional<Expr>& weight, const Expr& factor,
                           const ImageParam& units, const Expr& which = limb) {
  // A narrower x keeps its type, so that its product has two terms and not four.
  if (weight && x.type() != Float(64)) return digit(exact_product(strict_float(*weight * factor), x), units, which);
  const Expr scaled = x.type() == Float(64) ? strict_float(x * factor) : x;
  return digit(weight ? exact_product(*weight, scaled) : std::vector{f64(scaled)}, units, which);
}

/// What entry i of an aggregation does.
enum class Entry {
  counted,  // Adds row index(i) to labels(i), times(i) times over. A negative count takes the row away.
  single,   // Adds it once.
  move,     // Adds it to labels(2 i) and takes it from labels(2 i + 1), so that its digits are found once for both.
  bundle    // As counted with times(i) of 1 or -1, for the kBundle rows from index(kBundle i) on.
};
constexpr int kBundle = 4;

struct AggregateInputs {
  ImageParam rows, index, labels, times;
  std::optional<ImageParam> weights;  // One for each entry.
  ImageParam units;
  Expr factor, label_count;
  Entry entry = Entry::counted;
};

/// sums(col, limb, label) and counts(label) are updated in place. members[j](col, i) is row j of entry i.
struct Aggregate {
  Func sums{"sums"}, counts{"counts"};
  std::vector<Func> members;
  Entry entry = Entry::counted;
  RVar entries;
  std::optional<RVar> sides;
};

/// x times a sign of 1 or -1, without the multiplication that AVX2 lacks for 64 bits.
inline Expr signed_as(const Expr& x, const Expr& sign) {
  const Expr mask = cast(x.type(), sign >> 1);
  return (x ^ mask) - mask;
}

inline Aggregate aggregate(const AggregateInputs& in) {
  Aggregate s;
  s.entry = in.entry;
  const int members = in.entry == Entry::bundle ? kBundle : 1;
  const bool moves = in.entry == Entry::move;
  const RDom r = moves ? RDom(0, 2, 0, extent(in.index)) : RDom(0, extent(in.index) / members);
  s.entries = moves ? r.y : r.x;
  if (moves) s.sides = r.x;
  const Expr label = unsafe_promise_clamped(in.labels(moves ? 2 * r.y + r.x : Expr(r.x)), 0, in.label_count - 1);
  const Expr times = cast<int64_t>(moves ? 1 - 2 * r.x : in.entry == Entry::single ? Expr(1) : in.times(r.x));
  const auto weight = in.weights ? std::optional<Expr>((*in.weights)(s.entries)) : std::nullopt;

  // Bytes are their own digits, and a bundle of them fits in 16 bits.
  const bool bytes = !weight && !in.rows.type().is_float();
  Expr digits;
  for (int j = 0; j < members; ++j) {
    Func& member = s.members.emplace_back("member");
    member(col, row) = in.rows(col, pick(in.index, members * row + j, extent(in.rows, 1)));
    const Expr x = member(col, s.entries),
               own = bytes ? cast<int16_t>(x) : weighted_digit(x, weight, in.factor, in.units);
    digits = j == 0 ? own : digits + own;
  }
  s.sums(col, limb, center) = undef<int64_t>();
  s.sums(col, limb, label) += members > 1 ? cast<int64_t>(signed_as(digits, times)) : cast<int64_t>(digits) * times;
  s.counts(center) = undef<int64_t>();
  s.counts(label) += times * members;
  return s;
}

/// Moves every row whose label is not the previous one, with no list of them. changes(col, limb, label) is updated in
/// place, and holds all that an iteration changes: the sums of the rows' columns, and in three more columns the rows
/// that joined, minus those that left, and the weights. The two counts are in limb 0.
struct MovedRows {
  Func changes{"changes"};
  RDom sides;  // x is 0 for the new label and 1 for the old, and y is the row.
};

struct MoveInputs {
  ImageParam rows, labels, previous;
  std::optional<ImageParam> weights;
  ImageParam units, weight_units;
  Expr factor, label_count;
};

inline MovedRows move_rows(const MoveInputs& in) {
  MovedRows s{.sides = RDom(0, 2, 0, extent(in.labels))};
  const Expr side = s.sides.x, i = s.sides.y, cols = extent(in.rows), x = in.rows(min(col, cols - 1), i);
  const Expr tested = min(i, extent(in.labels) - 1);  // A GPU may test this before it finds that i is past the end.
  s.sides.where(in.labels(tested) != in.previous(tested));
  const auto weight = in.weights ? std::optional<Expr>((*in.weights)(i)) : std::nullopt;
  // The values and the weights need not have the same number of limbs.
  const auto digit_of = [](const Expr& value, const std::optional<Expr>& times, const Expr& factor,
                           const ImageParam& units) {
    const Expr top = extent(units) - 2;
    return select(limb <= top, weighted_digit(value, times, factor, units, min(limb, top)), 0);
  };
  const Expr own = !weight && !in.rows.type().is_float() ? select(limb == 0, cast<int64_t>(x), 0)
                                                         : digit_of(x, weight, in.factor, in.units);
  const Expr of_weight = weight ? digit_of(*weight, std::nullopt, f64(1), in.weight_units) : cast<int64_t>(0);
  const Expr amount =
      select(col < cols, own, col == cols + 2, of_weight, cast<int64_t>(col == cols + side && limb == 0));
  const Expr label = unsafe_promise_clamped(select(side == 0, in.labels(i), in.previous(i)), 0, in.label_count - 1);
  s.changes(col, limb, center) = undef<int64_t>();
  s.changes(col, limb, label) += amount * (1 - 2 * side);
  return s;
}

/// total(limb) is the sum of times * weight * distance. Distances below 0 count as 0.
struct Score {
  Func total{"total"};
  RDom rows;
};

inline Score score(const ImageParam& distances, const std::optional<ImageParam>& times,
                   const std::optional<ImageParam>& weights, const ImageParam& units, const Expr& factor) {
  Score s{.rows = RDom(0, extent(distances))};
  const auto weight = weights ? std::optional<Expr>((*weights)(s.rows)) : std::nullopt;
  s.total(limb) += weighted_digit(max(distances(s.rows), 0), weight, factor, units) *
                   cast<int64_t>(times ? Expr((*times)(s.rows)) : 1);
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
