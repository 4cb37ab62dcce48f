#pragma once

#include "algorithms/lists.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

/// For an update whose entries all write to different places.
inline void schedule_scatter(Stage update, const RVar& entries) {
  const RVar part("part"), slot("slot");
  update.allow_race_conditions().split(entries, part, slot, kThreads, kGuard).gpu_blocks(part).gpu_threads(slot);
}

inline void schedule(algorithms::RowList& s, Func count) {
  // The flags pass through shared memory, so that the loads behind them are coalesced.
  Func masks = s.mask.in().compute_root();
  spread(masks, block, algorithms::kRun);
  s.mask.compute_at(masks, thread);
  s.flag.compute_at(masks, tile).bound_storage(row, algorithms::kRun * algorithms::kRun);
  s.flag.split(row, turn, thread, kThreads, kGuard).reorder(turn, thread).gpu_threads(thread);

  for (Func& level : s.levels) {
    spread(level.compute_root(), block);
    spread(level.update(), block);
  }
  spread(s.top.compute_root(), block);
  s.top.update().gpu_single_thread();
  count.gpu_single_thread();
  schedule_scatter(in_place(s.list), s.rows);
}

}  // namespace nearkit::gpu
