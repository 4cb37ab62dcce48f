#pragma once

#include "algorithms/models.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

/// A thread for each pair of a row and a label. Neighbours share the row, so its loads are broadcast.
inline void schedule(algorithms::LabelProbabilities& s, const Func& probabilities, const Func& best) {
  const Var pair("pair");
  s.least.compute_root();
  for (Stage stage : {Stage(s.least), s.least.update(), Stage(probabilities)})
    spread(stage.fuse(label, row, pair), pair);
  s.sums.whole.compute_at(s.least, s.slots).bound(lane, 0, s.sums.lanes).unroll(lane);
  s.sums.whole.update().reorder(lane, s.sums.steps).unroll(lane);
  s.summary.compute_root();
  for (const Stage& stage : {Stage(s.summary), s.summary.update(), Stage(best)}) spread(stage, row);
}

/// A thread for each byte, so that the loads within a row and all the stores are coalesced.
inline void schedule_gather(Func out) {
  const Var in_row("in_row"), place("place");
  spread(out.fuse(byte_index, col, in_row).fuse(in_row, row, place), place);
}

}  // namespace nearkit::gpu
