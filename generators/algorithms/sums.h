// Sums in fixed point, which no order of addition can change.
#pragma once

#include <functional>
#include <optional>

#include "algorithms/fixed_point.h"

namespace nearkit::algorithms {

/// The digit of factor * weight * x, or of factor * x. The factor is a power of two.
inline Expr weighted_digit(const Expr& x, const std::optional<Expr>& weight, const Expr& factor, const Units& units,
                           const Expr& which = limb) {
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

/// Behind a cluster's sums come the rows that ever joined it, minus those that left, both in limb 0, and its weight.
enum SummedColumn { kJoinedColumn, kLeftColumn, kWeightColumn };

/// Moves every row whose label is not the previous one, with no list of them. A row whose previous label is negative
/// only joins. sums(col, limb, label) is updated in place.
struct MovedRows {
  Func sums{"sums"};
  RDom sides;  // x is 0 for the new label and 1 for the old, and y is the row.
};

struct MoveInputs {
  ImageParam rows, labels, previous;
  std::optional<ImageParam> weights;
  ImageParam sizes, units, weight_units;
  Expr factor, label_count;
};

inline MovedRows move_rows(const MoveInputs& in) {
  MovedRows s{.sides = RDom(0, 2, 0, extent(in.labels))};
  const Expr side = s.sides.x, i = s.sides.y, cols = extent(in.rows), x = in.rows(min(col, cols - 1), i);
  const Expr tested = min(i, extent(in.labels) - 1);  // A GPU may test this before it finds that i is past the end.
  s.sides.where(in.labels(tested) != in.previous(tested));
  s.sides.where(side == 0 || in.previous(tested) >= 0);
  const Runs runs{extent(in.labels), extent(in.sizes)};
  const Expr owner = runs.problem_of(i), counts = i - owner * runs.each < in.sizes(owner);
  const auto weight = in.weights ? std::optional<Expr>((*in.weights)(i)) : std::nullopt;
  // The values and the weights need not have the same number of limbs.
  const auto digit_of = [](const Expr& value, const std::optional<Expr>& times, const Expr& factor,
                           const Units& units) {
    return select(limb <= units.top(), weighted_digit(value, times, factor, units, min(limb, units.top())), 0);
  };
  const Expr own = !weight && !in.rows.type().is_float() ? select(limb == 0, cast<int64_t>(x), 0)
                                                         : digit_of(x, weight, in.factor, {in.units, owner});
  const Expr of_weight = weight ? digit_of(*weight, std::nullopt, f64(1), {in.weight_units, owner}) : cast<int64_t>(0);
  const Expr amount =
      select(col < cols, own, col == cols + kWeightColumn, of_weight, cast<int64_t>(col == cols + side && limb == 0));
  const Expr label = unsafe_promise_clamped(select(side == 0, in.labels(i), in.previous(i)), 0, in.label_count - 1);
  s.sums(col, limb, center) = undef<int64_t>();
  s.sums(col, limb, label) += amount * select(counts, 1 - 2 * side, 0);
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

/// `value` is what the limbs of a sum add up to, as an expression in the Func's arguments.
struct LimbTotal {
  Func total{"total"};
  RDom limbs;
  DoubleDouble value;
};

inline LimbTotal limb_total(const std::function<Expr(const Expr&)>& limb_of, const Units& units, const Expr& count,
                            const std::vector<Var>& args) {
  LimbTotal s{.limbs = RDom(0, count), .value = {}};
  // From the top limb down, so that limbs which cancel do so exactly.
  const Expr which = count - 1 - s.limbs, value = limb_of(which);
  s.total(args) = {f64(0), f64(0)};
  const DoubleDouble sum{s.total(args)[0], s.total(args)[1]};
  const DoubleDouble next = sum.plus(strict_float(small_to_float(value >> 32) * power_of_two(32) * units(which)))
                                .plus(strict_float(small_to_float(value & Expr(int64_t{0xffffffff})) * units(which)));
  s.total(args) = {next.high, next.low};
  s.value = sum.normalized();
  return s;
}

/// One that float64 can hold comes out exactly, so the mean of equal rows is that row.
inline DoubleDouble quotient(const DoubleDouble& total, const DoubleDouble& divisor) {
  const Expr first = strict_float(total.high / divisor.high);
  Expr rest = total.high;
  for (const Expr& term : exact_product(divisor.high, first)) rest = strict_float(rest - term);
  return DoubleDouble{first, strict_float(((rest + total.low) - first * divisor.low) / divisor.high)}.normalized();
}

/// quotient(col, row) = {high, low} is the sum of label index(row), over the divisor of that row.
struct Quotients {
  Func quotient{"quotient"};
  LimbTotal sum;
};

inline Quotients quotients(const ImageParam& sums, const ImageParam& index, const ImageParam& units,
                           const ImageParam& divisors_high, const ImageParam& divisors_low) {
  const auto limb_of = [&](const Expr& which) { return sums(col, which, pick(index, row, extent(sums, 2))); };
  Quotients s{.sum = limb_total(limb_of, units, extent(sums, 1), {col, row})};
  const DoubleDouble result = quotient(s.sum.value, {divisors_high(row), divisors_low(row)});
  s.quotient(col, row) = {result.high, result.low};
  return s;
}

}  // namespace nearkit::algorithms
