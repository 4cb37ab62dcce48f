// A thread for each query. The ballots are as many as the neighbours, so they lie in global memory.
#pragma once

#include "algorithms/weigh.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

inline void schedule(algorithms::WeightedMeans& s, Func out) {
  spread(out.reorder(col, row), row);
  s.sums.compute_at(out, col);
}

inline void schedule(algorithms::WeightedVotes& s, const Func& out) {
  spread(out, row);
  spread(s.ballots.compute_root().reorder(lane, row), row);
  s.lead.compute_at(out, thread);
  s.total.compute_at(s.lead, s.slots);
}

}  // namespace nearkit::gpu
