// An index's projected rows, which are screened in half the time and leave more to confirm. They are made once the
// index has served enough queries to have repaid them.
#pragma once

#include "jobs/neighbors/neighbor_lists.h"
#include "jobs/neighbors/sweep/projection.h"

namespace nearkit::detail {

class ProjectedBase {
 public:
  /// Does the search if that pays, or is `forced` and possible. The base must always be the same.
  bool search(Context& context, NeighborLists& lists, bool forced = false);

 private:
  bool prepare(Context& context, const NeighborLists& lists, bool forced);
  /// Searches, and notes whether that paid.
  bool sweep(Context& context, NeighborLists& lists);

  std::mutex mutex_;  // For the next three, until they are made.
  std::optional<Projection> projection_;
  std::optional<Base> base_;  // Its rows are gone once they are packed.
  PackedBase packed_;
  std::atomic<int64_t> queries_ = 0;
  std::atomic<int64_t> most_k_ = 0;  // The most neighbours for which it is known to pay.
};

}  // namespace nearkit::detail
