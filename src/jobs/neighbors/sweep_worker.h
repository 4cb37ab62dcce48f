// One thread's share of a screened sweep: blocks of queries against parts of a packed range.
#pragma once

#include "jobs/neighbors/column_shortlists.h"
#include "jobs/neighbors/score_tile.h"
#include "kernels/neighbors.h"

namespace nearkit::detail {

/// How a base against itself gets by with half of the pairs. A query meets only the rows after its own.
struct Symmetry {
  /// Where those rows learn of the query. Within a radius there is no need, since they share its pairs.
  ColumnShortlists* columns = nullptr;
};

class SweepWorker {
 public:
  SweepWorker(Context& context, const PackedBase& packed, NeighborLists& lists, std::optional<Symmetry> symmetry);

  /// `part` counts the packed rows, and begins a panel. Returns the number of pairs that were confirmed.
  int64_t run(const Block& block, RowRange part);

 private:
  void start(const Block& block);
  void collect(int first, const kernels::PanelRun& panels, RowRange rows);
  void collect_columns(int first, const kernels::PanelRun& panels, RowRange rows);
  void confirm(int query);

  Context& context_;
  const PackedBase& packed_;
  NeighborLists& lists_;
  std::optional<Symmetry> symmetry_;
  ColumnShortlists* columns_;
  ScoreTile tile_;
  int64_t first_query_ = 0, confirmed_ = 0;
  QueryBlock queries_;
  Vector<Shortlist> shortlists_;
  ColumnShortlists::Scratch scratch_;
  Storage<float> offsets_, minima_;  // What turns each query's scores into bounds, and the lowest of a column.
};

}  // namespace nearkit::detail
