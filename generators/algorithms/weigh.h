// Inverse-distance means and votes over lists of neighbours. Weights are relative to the nearest neighbour's, so they
// lie between 0 and 1 at any scale. They are good to about power * 1e-12.
#pragma once

#include <limits>
#include <numbers>

#include "algorithms/exponential.h"

namespace nearkit::algorithms {

struct WeighInputs {
  /// (row, slot), the nearest first. Distances are squared, and an absent neighbour's is the largest float64.
  ImageParam distances, positions;
  ImageParam values;  // (position, col).
  Expr power;

  [[nodiscard]] Expr value(const Expr& slot, const Expr& column) const {
    return values(clamp(positions(row, slot), 0, extent(values) - 1), column);
  }
};

/// For normal numbers. Halide's own float64 logarithm is a call that does not vectorise.
inline Expr natural_log(const Expr& x) {
  const Expr bits = reinterpret<int64_t>(x);
  const Expr exponent = (bits - Expr(std::bit_cast<int64_t>(std::numbers::sqrt2 / 2))) >> 52;
  const Expr mantissa = reinterpret<double>(bits - (exponent << 52)), s = (mantissa - 1) / (mantissa + 1);
  const Expr series = polynomial(s * s, {2.0, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13, 2.0 / 15});
  return f64(cast<int>(exponent)) * ieee::constant(Float(64), std::numbers::ln2) + s * series;
}

/// A row without neighbours, or with one at distance 0, gets weights that are finite and mean nothing.
inline Expr weight(const WeighInputs& in, const Expr& slot) {
  const Expr present =
      slot == 0 || in.distances(row, slot) < ieee::constant(Float(64), std::numeric_limits<double>::max());
  const Expr nearest = max(in.distances(row, 0), ieee::constant(Float(64), 1e-200));
  const Expr own = select(present, max(in.distances(row, slot), nearest), nearest);
  const Expr general = lifted_exp((natural_log(nearest) - natural_log(own)) * (in.power / 2), 0);
  return select(present, select(in.power == 1, sqrt(nearest / own), in.power == 2, nearest / own, general), 0);
}

/// mean(row, col). Summing differences from the nearest value keeps the error in proportion to the values' range.
struct WeightedMeans {
  Func sums{"sums"}, mean{"mean"};
  RDom slots;
  Expr power;
};

inline WeightedMeans weighted_means(const WeighInputs& in) {
  WeightedMeans s{.slots = RDom(1, extent(in.distances, 1) - 1), .power = in.power};
  const FuncRef sums = s.sums(row, col);
  const Expr w = weight(in, s.slots);
  s.sums(row, col) = {in.value(0, col), Expr(0.0), Expr(1.0)};
  s.sums(row, col) = {sums[0], sums[1] + w * (in.value(s.slots, col) - sums[0]), sums[2] + w};
  s.mean(row, col) = sums[0] + sums[1] / sums[2];
  return s;
}

/// winner(row) is the value with the largest total weight, or -1 where another's total is within `slack` of it.
/// Values are not negative.
struct WeightedVotes {
  Func ballots{"ballots"}, total{"total"}, lead{"lead"}, winner{"winner"};
  RDom voters, slots;
  Expr power;
};

inline WeightedVotes weighted_votes(const WeighInputs& in, const Expr& slack) {
  const Expr count = extent(in.distances, 1);
  WeightedVotes s{.voters = RDom(0, count), .slots = RDom(0, count), .power = in.power};
  s.ballots(row, lane) = {in.value(lane, 0), weight(in, lane)};
  // A value's first slot gets its whole total. Its later ones get less, which changes nothing.
  s.voters.where(s.voters >= lane);
  s.total(row, lane) += select(s.ballots(row, s.voters)[0] == s.ballots(row, lane)[0], s.ballots(row, s.voters)[1], 0);

  // {the leading value, its total, the largest total of any other}
  const FuncRef lead = s.lead(row);
  const Expr value = s.ballots(row, s.slots)[0], total = s.total(row, s.slots);
  s.lead(row) = {Expr(-1.0), Expr(0.0), Expr(0.0)};
  s.lead(row) = {select(total > lead[1], value, lead[0]), max(total, lead[1]),
                 select(value == lead[0], lead[2], max(lead[2], min(total, lead[1])))};
  s.winner(row) = select(lead[2] < lead[1] * (1 - slack), lead[0], -1);
  return s;
}

}  // namespace nearkit::algorithms
