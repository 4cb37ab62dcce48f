// A block multiplies `tile` rows by one panel of centers at a time. It stages a slab of the columns of both in
// shared memory, and each thread sums 4 rows by 4 centers over the slab in registers. Only that tile of products
// and the running minima are ever stored, both in shared memory.
#pragma once

#include "algorithms/wide.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

/// The side of a thread's register tile. Its 16 sums and 8 operands leave room under the cap of 64 registers.
constexpr int kPatch = 4;

/// Multiply steps in a slab. With 32 rows by 64 centers a block needs 27 KB, and OpenCL guarantees 32.
constexpr int kSlabSteps = 32;

/// The threads across a panel, each of which keeps running minima of its own.
inline int wide_lanes(int panel_size) { return panel_size / kPatch; }

/// Deals out a stage over two dimensions to the block's threads, with neighbours along the first.
inline Stage deal_2d(Stage stage, const Var& x, const Var& y, int panel_size, int tile_rows) {
  return stage.split(x, turn, thread, wide_lanes(panel_size), kGuard)
      .split(y, turn_y, thread_y, tile_rows / kPatch, kGuard)
      .reorder(turn, turn_y, thread, thread_y)
      .gpu_threads(thread, thread_y);
}

/// Computes a tile's dot products with one panel at `level`, which is within a block and outside its threads.
inline void schedule(algorithms::WideScores& s, const LoopLevel& level, int tile_rows) {
  const int depth = s.in.depth, panel_size = s.in.panel_size;
  const RVar slab("slab"), step("step");
  const Var slab_index("slab_index"), byte("byte");
  Func patch = s.dot.update().split(s.cols.y, slab, step, kSlabSteps, kGuard).rfactor(slab, slab_index);
  drop_guard(s.dot);

  s.dot.compute_at(level).bound_extent(row, tile_rows).bound_extent(lane, panel_size);
  for (Stage stage : {Stage(s.dot), s.dot.update()}) {
    stage.split(lane, thread, lane, kPatch, TailStrategy::RoundUp)
        .split(row, thread_y, row, kPatch, TailStrategy::RoundUp)
        .reorder(lane, row, thread, thread_y)
        .unroll(lane)
        .unroll(row)
        .gpu_threads(thread, thread_y);
  }
  s.dot.update().reorder(lane, row, thread, thread_y, slab);

  patch.compute_at(s.dot, thread).unroll(lane).unroll(row);
  Stage sum = patch.update().reorder(s.cols.x, lane, row, step).unroll(lane).unroll(row);
  if (depth > 1) sum.atomic().vectorize(s.cols.x);  // One dp4a instruction on CUDA.

  // One word of padding puts the rows in different banks.
  s.operand.compute_at(s.dot, slab).bound_storage(col, (kSlabSteps + 1) * depth);
  deal_2d(s.operand, col, row, panel_size, tile_rows);
  Func centers = s.in.centers.in().compute_at(s.dot, slab);
  const std::vector<Var> at = centers.args();
  centers.bound_storage(at[1], kSlabSteps).split(at[0], lane, byte, depth, TailStrategy::RoundUp).unroll(byte);
  deal_2d(centers, lane, at[1], panel_size, tile_rows);
}

inline void schedule(algorithms::NearestWide& s, Func out, int tile_rows) {
  const int panel_size = s.scores.in.panel_size;
  out.split(row, tile, row, tile_rows, kGuard)
      .split(row, thread_y, thread, wide_lanes(panel_size), kGuard)
      .gpu_blocks(tile)
      .gpu_threads(thread, thread_y);
  for (Func across : {s.lowest, s.first, s.second}) across.compute_at(out, thread);

  s.top.compute_at(out, tile).bound_extent(row, tile_rows);
  for (Stage stage : {Stage(s.top), s.top.update()}) {
    stage.split(row, thread_y, row, kPatch, TailStrategy::RoundUp).reorder(row, lane, thread_y);
    stage.gpu_threads(lane, thread_y);
  }
  s.top.update().reorder(s.centers.x, row, lane, thread_y, s.centers.y).unroll(s.centers.x);
  schedule(s.scores, LoopLevel(s.top, s.centers.y), tile_rows);
}

inline void schedule_lower_bounds(algorithms::WideScores& s, Func out, int tile_rows) {
  out.split(row, tile, row, tile_rows, kGuard).reorder(lane, row, panel, tile).gpu_blocks(tile);
  deal_2d(out, lane, row, s.in.panel_size, tile_rows);
  schedule(s, LoopLevel(out, panel), tile_rows);
}

inline void schedule(algorithms::RankedScores& s, int tile_rows) {
  schedule_lower_bounds(s.scores, s.all, tile_rows);
  s.minima.gpu_blocks(row).gpu_threads(lane);
  s.running.compute_at(s.minima, lane);
  reduce_rows(s.across, s.lanes, s.lowest);
}

}  // namespace nearkit::gpu
