// The lanes of a row load 16 consecutive bytes each, and meet in shared memory.
#pragma once

#include "algorithms/pairs/quads.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

/// A thread for each element of a matrix, however short its rows are.
inline Stage by_element(Stage stage) { return spread(stage.fuse(col, row, turn_y), turn_y); }

/// Schedules out(row), and the reductions within it.
inline void schedule_rows(Func out, const std::vector<algorithms::QuadReduction*>& reductions) {
  const bool shared = reductions[0]->lanes > 1;
  if (shared) {
    out.split(row, tile, row, kReducedRows, kGuard).split(row, thread_y, thread, kRowThreads, kGuard);
    out.gpu_blocks(tile).gpu_threads(thread, thread_y);
  } else {
    spread(out, row);
  }
  for (algorithms::QuadReduction* s : reductions) {
    if (shared) {
      s->share.compute_at(out, tile).split(row, turn, thread_y, kReducedRows, kGuard);
      s->share.reorder(turn, lane, thread_y).gpu_threads(lane, thread_y);
    }
    s->part.compute_at(shared ? LoopLevel(s->share, turn) : LoopLevel(out, thread)).vectorize(col);
    s->part.update().reorder(col, s->steps).vectorize(col);
    if (shared) s->part.update().unroll(s->steps, 4);
  }
}

}  // namespace nearkit::gpu
