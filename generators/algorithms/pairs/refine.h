// The steps that take a list of pairs: float32 bounds on their distances, and float64 for those that may matter. An
// entry whose row is negative is no pair.
#pragma once

#include "algorithms/distances.h"
#include "algorithms/exponential.h"
#include "algorithms/pairs/quads.h"
#include "algorithms/screen.h"

namespace nearkit::algorithms {

/// Stands for an infinite upper bound. It is above every lower bound, and its square is finite.
constexpr float kUnbounded = 0x1p62f;

/// An upper bound in the frame on a distance whose square is this in float64, between the points.
inline Expr frame_limit(const Expr& square, const Expr& scale, const Expr& margin) {
  return f32(min((sqrt(square) * scale + 3 * f64(margin)) * (1 + power_of_two(-20)), f64(kUnbounded)));
}

/// bounds(i) is {lower, upper} in the frame. An upper bound from `clamped_from` on may belong to a clamped row.
struct RefinedPairs {
  Func bounds{"bounds"};
  QuadReduction sums;
};

inline RefinedPairs refine_pairs(const PairInputs& in, const Expr& slack, const Expr& margin,
                                 const Expr& clamped_from) {
  RefinedPairs s;
  const Expr listed = in.row_index(min(row, extent(in.row_index) - 1)) >= 0;
  const auto x = [&](const Expr& j) { return in.rows(j, pick(in.row_index, row, extent(in.rows, 1))); };
  const auto squared_difference = [&](const Expr& j) {
    const Expr difference = x(j) - in.centers(j, pick(in.center_index, row, extent(in.centers, 1)));
    return difference * difference;
  };
  s.sums = reduce_quads({{squared_difference}, {[&](const Expr& j) { return x(j) * x(j); }}}, extent(in.rows), in.lanes,
                        listed);
  const Expr square = s.sums.totals[0], error = centering_error(s.sums.totals[1], margin);
  const Expr upper = upper_distance(square * (1 + slack), error);
  s.bounds(row) = {select(listed, lower_distance(square * (1 - slack), error), far()),
                   select(listed && upper < clamped_from, upper, kUnbounded)};
  return s;
}

/// What a pair has in place of a distance if it was not worth confirming.
inline Expr unconfirmed() { return ieee::constant(Float(64), std::numeric_limits<double>::max()); }

/// Takes the distance of each pair whose lower bound is within its row's limit.
inline PairDistances confirm_pairs(PairDistances (*distances)(const PairInputs&), PairInputs in,
                                   const ImageParam& lower, const ImageParam& limits) {
  const Expr i = min(row, extent(in.row_index) - 1);
  in.wanted = in.row_index(i) >= 0 && lower(i) <= limits(pick(in.row_index, i, extent(limits)));
  PairDistances s = distances(in);
  Func confirmed("confirmed");
  confirmed(row) = select(in.wanted, s.distance(row), unconfirmed());
  s.distance = confirmed;
  return s;
}

}  // namespace nearkit::algorithms
