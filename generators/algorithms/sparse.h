// Bounds on the distances from sparse rows to dense centers, by dot products.
#pragma once

#include "algorithms/screen.h"

namespace nearkit::algorithms {

/// Only the rows in `index` take part. Row r has counts(r) entries from starts(r) on, and none has more than
/// `most_count`. Centers lie as centers(center, col). Rounding moves a squared distance by at most
/// row_errors(r) * center_lengths(center) + slack * (the sum of the two norms).
struct SparseInputs {
  ImageParam columns, values, starts, counts, index, row_norms, row_errors;
  ImageParam centers, center_norms, center_lengths;
  Expr most_count, slack, margin;
};

/// lower(center, row) has every lower bound, and nearest(row) is as in NearestNarrow.
struct SparseBounds {
  Func dot{"dot"}, lower{"lower"}, top{"top"}, nearest{"nearest"};
  RDom entries, centers;
};

inline SparseBounds lower_bounds_sparse(const SparseInputs& in) {
  SparseBounds s{.entries = RDom(0, in.most_count), .centers = RDom(0, extent(in.center_norms))};
  const Expr source = pick(in.index, row, extent(in.starts));
  s.entries.where(s.entries < in.counts(source));
  const Expr entry = unsafe_promise_clamped(in.starts(source) + s.entries, 0, extent(in.values) - 1);
  const Expr column = unsafe_promise_clamped(in.columns(entry), 0, extent(in.centers, 1) - 1);
  s.dot(center, row) += in.values(entry) * in.centers(center, column);

  const auto norms = [&](const Expr& of) { return in.row_norms(source) + in.center_norms(of); };
  const auto product_error = [&](const Expr& of) { return in.row_errors(source) * in.center_lengths(of); };
  s.lower(center, row) =
      lower_distance(norms(center) * (1 - in.slack) - 2 * s.dot(center, row) - product_error(center), in.margin);

  s.top(row) = no_scores();
  s.top(row) = with_score(s.top(row), s.lower(s.centers, row), s.centers);
  // The upper bound undoes what the lower one took off, and adds it once more.
  const FuncRef top = s.top(row);
  const Expr best = clamp(top[2], 0, extent(in.center_norms) - 1), wider = 1 + 0x1p-18f;
  const Expr root = max(top[0] + in.margin * wider, 0) * wider, error = product_error(best) + in.slack * norms(best);
  s.nearest(row) = {top[2], upper_distance(root * root + 2 * wider * error, in.margin * wider), top[0], top[1]};
  return s;
}

}  // namespace nearkit::algorithms
