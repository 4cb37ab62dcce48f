#pragma once

#include "algorithms/draws.h"
#include "schedules/gpu/lists.h"

namespace nearkit::gpu {

inline void schedule(algorithms::Draws& s) {
  spread(s.index, row);
  s.found.position.compute_at(s.index, thread);
  spread(in_place(s.drawn), row);
}

/// One block, with a thread for each slot.
inline void schedule(algorithms::NextRound& s, int slots) {
  s.state.split(row, tile, row, slots).gpu_blocks(tile).gpu_threads(row);
  for (Func shared : {s.saving, s.best.in(), s.accepted})
    shared.compute_at(s.state, tile).bound(row, 0, slots).gpu_threads(row);
  s.best.compute_at(s.best.in(), row);
  s.tally.compute_at(s.state, row);
}

}  // namespace nearkit::gpu
