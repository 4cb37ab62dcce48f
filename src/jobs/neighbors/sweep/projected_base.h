// An index's projected rows, which are screened in half the time and leave more to confirm. They are made once the
// index has served enough queries to have repaid them.
#pragma once

#include "jobs/neighbors/neighbor_lists.h"
#include "jobs/neighbors/sweep/projection.h"

namespace nearkit::detail {

class ProjectedBase {
 public:
  /// Does the search if that may pay. The base must always be the same, and all `packed`. With `doubts_per_pair`, it
  /// does so whenever it can, and tolerates that many.
  bool search(Context& context, const PackedBase& packed, NeighborLists& lists,
              std::optional<double> doubts_per_pair = {});

 private:
  bool prepare(Context& context, const NeighborLists& lists, bool forced);

  std::mutex mutex_;  // For the next three, until they are made.
  std::optional<Projection> projection_;
  std::optional<Base> base_;  // Its rows are gone once they are packed.
  PackedBase packed_;
  std::atomic<int64_t> queries_ = 0;
  std::atomic<int64_t> next_try_ = 0;  // After they did not pay, they rest until so many queries have been served.
};

}  // namespace nearkit::detail
