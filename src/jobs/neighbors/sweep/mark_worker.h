// One block of queries in a sweep over projected rows. Their scores say too little to rank by, so the kernel only marks
// the pairs within each query's limit. Those are confirmed after every run, which keeps the limits tight.
#pragma once

#include "jobs/neighbors/neighbor_lists.h"
#include "jobs/neighbors/sweep/projection.h"
#include "jobs/neighbors/sweep/query_block.h"
#include "search/host/mark_tile.h"

namespace nearkit::detail {

class MarkWorker {
 public:
  MarkWorker(Context& context, NeighborLists& lists, ProjectedInput& projected, const Block& block);

  /// `part` begins a panel. Returns how many of its rows are done, which is fewer than all if they left too many
  /// doubts.
  int64_t run(RowRange part);

 private:
  void renew_limit(int query);
  void list_pairs(RowRange rows);
  void confirm();

  Context& context_;
  NeighborLists& lists_;
  ProjectedInput& projected_;
  MarkTile tile_;
  Block block_;
  int64_t confirmed_ = 0;
  QueryBlock queries_;
  Storage<double> points_, distances_;  // The block's queries as they were given, and the pairs' distances.
  // For each query, its projection's squared length, and the highest key and score that can join its list.
  Vector<double> norms_, keys_;
  Vector<float> limits_;
  Vector<int32_t> pair_rows_, pair_queries_;
  RowScratch scratch_;
};

}  // namespace nearkit::detail
