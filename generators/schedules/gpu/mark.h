// A thread keeps its rows' sums for a few centers in registers. Its operands come straight from the caches, so there is
// no shared memory and no barrier.
#pragma once

#include "schedules/gpu/common.h"
#include "schedules/gpu/tensor_cores.h"

namespace nearkit::gpu {

using algorithms::octet;

/// A thread has `patch` rows. A block has `down` warps along the rows, by `across` along the panels.
struct WarpTiling {
  int patch, down, across;
  bool tensor_cores;
};

/// A block takes this many panels, so that a few rows with many centers fill the device too.
constexpr int kBlockPanels = 16;

/// Each guard holds for a whole warp or for none of it.
inline Stage spread_warps(Stage stage, const WarpTiling& tiling) {
  return stage.split(octet, tile, octet, tiling.patch, TailStrategy::RoundUp)
      .split(tile, tile, thread_y, tiling.down, kGuard)
      .unroll(octet)
      .never_partition_all();
}

inline void schedule(algorithms::ByteProducts& s, const LoopLevel& level, const WarpTiling& tiling) {
  s.factors.compute_at(level).vectorize(center, algorithms::kQuad).unroll(center);
  Func sums = tiling.tensor_cores ? use_tensor_cores(s) : s.dot;
  if (!tiling.tensor_cores) {
    sums.update().reorder(s.cols.x, center, octet, s.cols.y, s.cols.z).atomic().vectorize(s.cols.x);  // dp4a on CUDA.
  }
  sums.compute_at(level).unroll(center).unroll(octet).update().unroll(center).unroll(octet);
}

/// Blocks of the same rows are neighbours in the grid, so that they find those in the cache.
inline void schedule(algorithms::ByteMarks& s, const WarpTiling& tiling) {
  const Var side("side"), part("part");
  spread_warps(s.marks, tiling)
      .split(panel, panel, side, tiling.across, kGuard)
      .split(panel, part, panel, kBlockPanels / tiling.across, kGuard)
      .reorder(octet, panel, lane, side, thread_y, part, tile)
      .never_partition_all()
      .gpu_threads(lane, side, thread_y)
      .gpu_blocks(part, tile);
  s.stakes.compute_at(s.marks, lane).unroll(octet);
  schedule(s.products, LoopLevel(s.marks, panel), tiling);
  // With more rows, no registers are left to hold the centers' factors while the sums are made.
  if (tiling.patch > 4) s.products.factors.compute_at(s.marks, octet);
}

inline void schedule(algorithms::ByteGuess& s, const WarpTiling& tiling) {
  Func stored = s.best.in().compute_root().bound(lane, 0, 32).align_bounds(octet, tiling.patch);
  spread_warps(stored, tiling).reorder(octet, lane, thread_y, tile).gpu_threads(lane, thread_y).gpu_blocks(tile);
  s.stakes.compute_at(stored, lane).unroll(octet);
  s.best.compute_at(stored, lane).unroll(octet).update().reorder(octet, s.panels).unroll(octet);
  schedule(s.products, LoopLevel(s.best, s.panels), tiling);
  spread(s.label, row);
}

/// A thread has one row. All of a warp read the same center at once, which the cache serves as one broadcast.
inline void schedule(algorithms::FloatSquares& s, const LoopLevel& level) {
  s.square.compute_at(level)
      .unroll(center)
      .update()
      .reorder(s.cols.x, center, s.cols.y)
      .unroll(s.cols.x)
      .unroll(center);
  s.x.compute_at(s.square, s.cols.y).vectorize(col);
  s.c.compute_at(s.square, center).vectorize(col);
}

inline void schedule(algorithms::FloatMarks& s) {
  const Var part("part");
  s.marks.split(panel, part, panel, kBlockPanels, kGuard).split(row, tile, thread, kThreads, kGuard);
  s.marks.reorder(panel, thread, part, tile).never_partition_all().gpu_threads(thread).gpu_blocks(part, tile);
  s.reach.compute_at(s.marks, thread);
  schedule(s.squares, LoopLevel(s.word, s.blocks));
}

inline void schedule(algorithms::FloatGuess& s) {
  spread(s.label, row);
  s.best.compute_at(s.label, thread).update().unroll(s.centers.x);
  schedule(s.squares, LoopLevel(s.best, s.centers.y));
}

}  // namespace nearkit::gpu
