// The classifier's prediction, and rows in a new order.
#pragma once

#include "algorithms/distances.h"
#include "algorithms/exponential.h"

namespace nearkit {
inline const Var label("label"), slot("slot"), byte_index("byte_index");
}

namespace nearkit::algorithms {

/// candidates(slot, label, row) lists centers of the label, among them its nearest to the row. Lists for one row
/// alone serve every row.
struct LabelInputs {
  ImageParam rows, centers, candidates;
  int lanes;
};

/// least(label, row) is the smallest defined distance to a center of the label, and S their sum from the first label
/// to the last. probability is (1 - least / S) / (labels - 1), or 1 / labels where that would divide by zero.
/// best(row) is the first label with the smallest.
struct LabelProbabilities {
  Func candidate{"candidate"}, distance{"distance"}, least{"least"}, summary{"summary"};
  Func probability{"probability"}, best{"best"};
  OrderedSums sums;
  RDom slots, labels;
};

inline LabelProbabilities label_probabilities(const LabelInputs& in) {
  const Expr count = extent(in.candidates, 1), last_center = extent(in.centers, 1) - 1;
  LabelProbabilities s{.sums = {}, .slots = RDom(0, extent(in.candidates)), .labels = RDom(0, count)};
  s.candidate(label, slot, row) =
      clamp(in.candidates(slot, min(label, count - 1), min(row, extent(in.candidates, 2) - 1)), 0, last_center);
  const auto term = [&](const Expr& j) {
    const Expr chosen = unsafe_promise_clamped(s.candidate(label, slot, row), 0, last_center);
    return std::vector{squared_difference(in.rows(j, row), in.centers(j, chosen))};
  };
  s.sums = ordered_sums(term, extent(in.rows), in.lanes, {label, slot, row});
  s.distance(label, slot, row) = s.sums.totals[0];

  const Expr beyond = ieee::constant(Float(64), std::numeric_limits<double>::max());
  s.least(label, row) = beyond;
  s.least(label, row) = min(s.least(label, row), s.distance(label, s.slots, row));

  // {S, S scaled down, the smallest so far, its label}. Each distance is finite, but S need not be. Scaling by a
  // power of two changes no quotient, so the second sum takes over near the top of the range.
  const Expr m = s.least(s.labels, row), shrink = power_of_two(-64), large = ieee::constant(Float(64), 0x1p1000);
  s.summary(row) = {f64(0), f64(0), beyond, 0};
  const FuncRef so_far = s.summary(row);
  s.summary(row) = {strict_float(min(so_far[0] + m, large)), strict_float(so_far[1] + m * shrink), min(so_far[2], m),
                    select(m < so_far[2], s.labels, so_far[3])};

  const Expr sum = s.summary(row)[0], scaled = sum >= large, even = sum == 0 || count == 1;
  const Expr part = select(scaled, strict_float(s.least(label, row) * shrink), s.least(label, row));
  const Expr whole = select(even, f64(1), scaled, s.summary(row)[1], sum);
  const Expr rest = select(even, f64(1), strict_float(1 - part / whole));
  s.probability(label, row) = strict_float(rest / f64(select(even, count, count - 1)));
  s.best(row) = s.summary(row)[3];
  return s;
}

/// Rows are bytes(byte_index, col, row), so that one kernel moves every type, at any stride and alignment.
inline Expr gathered_byte(const ImageParam& bytes, const ImageParam& index) {
  return bytes(byte_index, col, pick(index, row, extent(bytes, 2)));
}

}  // namespace nearkit::algorithms
