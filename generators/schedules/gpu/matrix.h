#pragma once

#include "algorithms/matrix.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

/// A thread for each sum. A warp shares its row, and takes the centers of a panel.
inline void schedule(algorithms::DistanceMatrix& s, Func out, int tile_rows) {
  out.gpu_tile(center, row, block, tile, thread, thread_y, s.panel_size, tile_rows, kGuard);
  s.total.compute_root()
      .bound(center, 0, s.panel_size)
      .split(row, tile, thread_y, tile_rows, kGuard)
      .reorder(center, thread_y, tile, panel)
      .gpu_blocks(tile, panel)
      .gpu_threads(center, thread_y);
  s.sums.whole.compute_at(s.total, center).bound(lane, 0, s.sums.lanes).unroll(lane);
  s.sums.whole.update().reorder(lane, s.sums.steps).unroll(lane);
}

}  // namespace nearkit::gpu
