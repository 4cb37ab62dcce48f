// Lower bounds on the distances from sparse rows to dense centers, by dot products.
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

struct SparseBounds {
  Func dot{"dot"}, lower{"lower"};
  RDom entries;
};

inline SparseBounds lower_bounds_sparse(const SparseInputs& in) {
  SparseBounds s{.entries = RDom(0, in.most_count)};
  const Expr source = unsafe_promise_clamped(in.index(row), 0, extent(in.starts) - 1);
  s.entries.where(s.entries < in.counts(source));
  const Expr entry = unsafe_promise_clamped(in.starts(source) + s.entries, 0, extent(in.values) - 1);
  const Expr column = unsafe_promise_clamped(in.columns(entry), 0, extent(in.centers, 1) - 1);
  s.dot(center, row) += in.values(entry) * in.centers(center, column);

  const Expr norms = (in.row_norms(source) + in.center_norms(center)) * (1 - in.slack);
  s.lower(center, row) =
      lower_distance(norms - 2 * s.dot(center, row) - in.row_errors(source) * in.center_lengths(center), in.margin);
  return s;
}

}  // namespace nearkit::algorithms
