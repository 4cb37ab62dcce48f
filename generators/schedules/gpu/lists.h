#pragma once

#include "algorithms/lists.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

/// For an update whose entries all write to different places.
inline void schedule_scatter(Stage update, const RVar& entries) {
  const RVar part("part"), slot("slot");
  update.allow_race_conditions().split(entries, part, slot, kThreads, kGuard).gpu_blocks(part).gpu_threads(slot);
}

/// Two launches, each with a GPU block for each block of the scan.
inline void schedule(algorithms::RowList& s) {
  const auto by_lane = [](Stage stage) {
    return stage.split(lane, turn, thread, kThreads, kGuard).reorder(turn, thread).gpu_threads(thread);
  };
  // The flags pass through shared memory, so that the loads behind them are coalesced. Padding spreads them over the
  // banks.
  by_lane(s.masks.compute_root().gpu_blocks(block));
  by_lane(s.flag.compute_at(s.masks, block).bound_storage(col, algorithms::kMaskBits + 1).fuse(col, lane, lane))
      .unroll(turn, 4);
  by_lane(s.word.in().compute_at(s.masks, block));
  s.word.compute_at(s.word.in(), turn).update().unroll(s.bits);
  s.through.compute_at(s.masks, turn).update().unroll(s.lanes, 8);

  const RVar steps("steps"), slot("slot");
  in_place(s.list)
      .allow_race_conditions()
      .split(s.entries.x, steps, slot, kThreads, kGuard)
      .gpu_blocks(s.entries.y)
      .gpu_threads(slot);
  by_lane(s.shares.in().compute_at(s.list, s.entries.y));
  s.shares.compute_at(s.shares.in(), turn);
  s.totals.in().compute_at(s.list, s.entries.y).gpu_threads(block);
  s.totals.compute_at(s.totals.in(), block).update().unroll(s.lanes, 8);
}

}  // namespace nearkit::gpu
