// The narrow screen and the sums of its labels in one pipeline, for few centers and few columns. Rows stay in the
// lanes throughout: every row meets every center's sum, and adds 0 to all but one.
#pragma once

#include "algorithms/narrow.h"
#include "algorithms/sums.h"

namespace nearkit::algorithms {

/// The work grows with the centers, and a GPU keeps a bin for each in shared memory.
constexpr int kMaxFusedCenters = 16;

/// nearest(row) is as in NearestNarrow. The first `count` rows join sums(col, limb, center) and counts(center), in
/// place, under the screen's label. Moving the doubtful ones afterwards is left to the driver.
struct AssignAggregate {
  NearestNarrow screen;
  Func nearest{"nearest_out"}, label{"label"}, digits{"digits"}, sums{"sums"}, counts{"counts"};
  RDom rows;
};

/// `columns` holds the rows as they are, and `in.columns` the same rows centered.
inline AssignAggregate assign_aggregate(const NarrowInputs& in, int panel_size, const ImageParam& columns,
                                        const ImageParam& units, const Expr& count) {
  AssignAggregate s{.screen = nearest_narrow(in, panel_size), .rows = RDom(0, extent(columns))};
  s.nearest(row) = s.screen.nearest(row);
  s.label(row) = select(row < count, s.nearest(row)[0], -1);
  s.digits(row, col, limb) = digit({f64(columns(row, col))}, units, limb);

  const Expr member = s.label(s.rows) == center, none = cast<int64_t>(0);
  s.sums(col, limb, center) = undef<int64_t>();
  s.sums(col, limb, center) += select(member, s.digits(s.rows, col, limb), none);
  s.counts(center) = undef<int64_t>();
  s.counts(center) += cast<int64_t>(member);
  return s;
}

}  // namespace nearkit::algorithms
