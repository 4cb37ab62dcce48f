#pragma once

#include "algorithms/means.h"
#include "schedules/gpu/distances.h"
#include "schedules/gpu/quads.h"

namespace nearkit::gpu {

inline void schedule(algorithms::NextCenters& s, bool cosine) {
  by_element(s.next);
  if (!cosine) return void(spread(s.masses, row));
  by_element(s.mean.compute_root());
  schedule(s.squares, s.masses);
}

/// The totals have a fixed order, so each has one thread. Its loads run ahead of its additions.
inline void schedule(algorithms::Ledger& s) {
  schedule(s.squares, s.ledger.unroll(col));
  spread(s.totals, col).gpu_blocks(problem);
  s.running.compute_at(s.totals, thread).update().unroll(s.clusters, 16);
}

}  // namespace nearkit::gpu
