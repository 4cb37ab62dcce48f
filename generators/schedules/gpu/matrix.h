#pragma once

#include "algorithms/matrix.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

/// A thread for each distance. A warp shares its row, and takes neighbouring centers.
inline void schedule(algorithms::DistanceMatrix& s, Func out, int tile_rows) {
  out.split(center, block, thread, kThreads / tile_rows, kGuard)
      .split(row, tile, thread_y, tile_rows, kGuard)
      .reorder(thread, thread_y, tile, block)
      .gpu_blocks(tile, block)
      .gpu_threads(thread, thread_y);
  s.sums.whole.compute_at(out, thread).bound(lane, 0, s.sums.lanes).unroll(lane);
  s.sums.whole.update().reorder(lane, s.sums.steps).unroll(lane);
}

}  // namespace nearkit::gpu
