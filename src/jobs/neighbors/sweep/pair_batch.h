// Confirms the shortlists of many queries together, in the order of the base. A row then comes from memory once for
// all the queries that want it.
#pragma once

#include "jobs/neighbors/neighbor_lists.h"

namespace nearkit::detail {

class PairBatch {
 public:
  /// What it takes for a query with so many rows.
  static int64_t bytes(int64_t cols, int64_t rows) {
    return cols * kBytes<double> + rows * kBytes<int32_t, double> + kBytes<Query>;
  }

  [[nodiscard]] int64_t pairs() const { return std::ssize(positions_); }

  /// It is fastest if the positions roughly rise.
  void add(int64_t query, Indices positions);

  /// Confirms all that it holds. The positions count from the row `begin`.
  void confirm(NeighborLists& lists, int64_t begin, NeighborLists::Scratch& scratch);

 private:
  struct Query {
    int64_t index, first, next, end;  // The last three are places in positions_.
  };

  void measure(const NeighborLists& lists, int64_t begin, RowScratch& scratch);

  Vector<Query> queries_;
  Vector<int32_t> positions_;
  Storage<double> values_, distances_;
};

}  // namespace nearkit::detail
