// A block multiplies `tile` rows by one panel of centers at a time. It stages a slab of the columns of both in
// shared memory, and each thread sums 4 rows by 4 centers over the slab in registers. Every access to the operands is
// of 16 bytes.
#pragma once

#include "algorithms/wide.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

/// The side of a thread's register tile, and the 32-bit words in an access.
constexpr int kPatch = 4;

/// Multiply steps in a slab. With 32 rows by 64 centers a block needs 30 KB, and OpenCL guarantees 32.
constexpr int kSlabSteps = 32;

/// The threads across a panel.
inline int wide_lanes(int panel_size) { return panel_size / kPatch; }

/// Deals out `x` by `y` items to the block's threads, with neighbours along `x`, whose extent is constant.
inline Stage deal(Stage stage, const Var& x, const Var& y, int panel_size, int tile_rows) {
  return stage.fuse(x, y, turn)
      .split(turn, turn, thread, wide_lanes(panel_size) * (tile_rows / kPatch), kGuard)
      .split(thread, thread_y, thread, wide_lanes(panel_size))
      .reorder(turn, thread, thread_y)
      .gpu_threads(thread, thread_y);
}

/// Gives each row of the tile a thread, in shared memory.
inline void stage_per_row(Func f, const Func& out, int panel_size, int tile_rows) {
  f.compute_at(out, tile).bound_extent(row, tile_rows).split(row, turn_y, row, tile_rows, TailStrategy::RoundUp);
  deal(f, row, turn_y, panel_size, tile_rows);
}

/// Computes a tile's dot products with one panel at `level`, which is within a block of `out` and outside its threads.
inline void schedule(algorithms::WideScores& s, const Func& out, const LoopLevel& level, int tile_rows,
                     const Target& target) {
  const int depth = s.in.depth, panel_size = s.in.panel_size, piece_size = kPatch * depth;
  const RVar slab("slab"), quad("quad"), step("step");
  const Var slab_index("slab_index"), piece("piece"), pieces("pieces");
  Func patch = s.dot.update()
                   .split(s.cols.y, quad, step, kPatch)
                   .split(quad, slab, quad, kSlabSteps / kPatch, kGuard)
                   .rfactor(slab, slab_index);
  drop_guard(s.dot);

  // Here and below, four words of padding put the rows of neighbouring threads in different banks.
  s.dot.compute_at(level).bound_extent(row, tile_rows).bound_extent(lane, panel_size);
  s.dot.bound_storage(lane, panel_size + kPatch);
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
  Stage sum = patch.update().reorder(s.cols.x, lane, row, step, quad).unroll(lane).unroll(row);
  // OpenCL has no dp4a. There, unrolling the products of single bytes would only slow the driver's compiler.
  if (depth == 1 || target.has_feature(Target::CUDA)) sum.unroll(step);
  if (depth > 1) sum.atomic().vectorize(s.cols.x);  // One dp4a instruction on CUDA.

  Func centers = s.in.centers.in();
  const std::vector<Var> at = centers.args();

  s.operand.compute_at(s.dot, slab).bound_storage(col, (kSlabSteps + kPatch) * depth);
  s.operand.split(col, piece, col, piece_size, TailStrategy::RoundUp)
      .split(piece, pieces, piece, kSlabSteps / kPatch, kGuard)
      .reorder(col, pieces, piece, row)
      .vectorize(col);
  deal(s.operand, piece, row, panel_size, tile_rows).unroll(turn);

  centers.compute_at(s.dot, slab).bound_storage(at[1], kSlabSteps);
  centers.split(at[0], piece, at[0], piece_size, TailStrategy::RoundUp)
      .split(at[1], pieces, at[1], kSlabSteps, kGuard)
      .reorder(at[0], pieces, at[2], piece, at[1])
      .vectorize(at[0]);
  deal(centers, piece, at[1], panel_size, tile_rows).unroll(turn);

  stage_per_row(s.picked, out, panel_size, tile_rows);
  if (s.terms.defined()) stage_per_row(s.terms, out, panel_size, tile_rows);
}

inline void schedule(algorithms::RankedScores& s, int tile_rows, const Target& target) {
  s.all.split(row, tile, row, tile_rows, kGuard).reorder(lane, row, panel, tile).gpu_blocks(tile);
  deal(s.all, lane, row, s.scores.in.panel_size, tile_rows).never_partition_all();
  schedule(s.scores, s.all, LoopLevel(s.all, panel), tile_rows, target);
  s.minima.gpu_blocks(row).gpu_threads(lane);
  s.running.compute_at(s.minima, lane);
  reduce_rows(s.across, s.lanes, s.lowest);
}

}  // namespace nearkit::gpu
