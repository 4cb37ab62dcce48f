// Centers lie in the lanes and rows are broadcast, so any list of rows keeps the vectors full.
#pragma once

#include "algorithms/wide.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

/// A tile's sums stay in registers, and a panel is reused for a block of rows before the next is loaded.
struct WideTiling {
  int tile_rows, block_rows;
};

/// Keeps a tile's dot products with one panel in registers, computed at `level`.
inline void schedule(algorithms::WideScores& s, const Func& out, const LoopLevel& level, WideTiling t, int lanes) {
  for (Func per_row : {s.picked, s.terms}) {
    if (!per_row.defined()) continue;
    per_row.compute_at(out, block).bound_storage(row, t.block_rows).store_in(MemoryType::Stack);
    per_row.vectorize(row, 8, TailStrategy::RoundUp);
  }
  if (s.row_sum.defined()) {
    const RVar steps("steps"), inner("inner");
    s.row_sum.compute_at(out, block).bound_storage(row, t.block_rows).store_in(MemoryType::Stack);
    s.row_sum.update().split(s.row_cols, steps, inner, 4 * lanes, TailStrategy::GuardWithIf).atomic().vectorize(inner);
  }
  s.dot.compute_at(level).vectorize(lane, lanes).unroll(lane).unroll(row);
  Stage sum = s.dot.update().reorder(s.cols.x, lane, row, panel, s.cols.y);
  if (s.in.depth > 1) sum.atomic().vectorize(s.cols.x);
  sum.vectorize(lane, lanes).unroll(lane).unroll(row);
  if (s.operand.type() != s.in.rows.type()) {
    // Without an 8-bit dot product, rows are widened once for all the panels.
    s.operand.compute_at(out, block).vectorize(col, 2 * lanes, TailStrategy::GuardWithIf);
  }
}

inline void schedule(algorithms::NearestWide& s, Func out, WideTiling t, const Target& target) {
  const int lanes = vector_lanes(target, Float(32));
  out.split(row, block, row, t.block_rows, TailStrategy::GuardWithIf).vectorize(row, 8, TailStrategy::GuardWithIf);

  s.top.compute_at(out, block).bound_storage(row, t.block_rows).store_in(MemoryType::Stack);
  s.top.split(row, outer, row, t.tile_rows, TailStrategy::RoundUp).vectorize(lane).unroll(row);
  s.top.update()
      .split(row, tile, row, t.tile_rows, TailStrategy::RoundUp)
      .reorder(lane, s.centers.x, row, tile, s.centers.y)
      .vectorize(lane)
      .unroll(s.centers.x)
      .unroll(row);
  schedule(s.scores, out, LoopLevel(s.top, tile), t, lanes);

  for (Func across : {s.lowest, s.first, s.second}) {
    across.compute_at(out, block).bound_storage(row, t.block_rows).store_in(MemoryType::Stack);
    across.update().atomic().vectorize(s.lanes);
  }
}

inline void schedule_lower_bounds(algorithms::WideScores& s, Func out, WideTiling t, const Target& target) {
  const int lanes = vector_lanes(target, Float(32));
  out.split(row, tile, row, t.tile_rows, TailStrategy::GuardWithIf)
      .split(tile, block, tile, t.block_rows / t.tile_rows, TailStrategy::GuardWithIf)
      .reorder(lane, row, tile, panel, block)
      .vectorize(lane, lanes);
  s.dot.bound_extent(row, t.tile_rows);
  schedule(s, out, LoopLevel(out, tile), t, lanes);
}

/// For an update over the panels, of a whole number of tiles.
inline void by_tile_and_panel(Func out, const RDom& panels, WideTiling t, int lanes) {
  out.update()
      .split(row, tile, row, t.tile_rows, TailStrategy::RoundUp)
      .split(tile, block, tile, t.block_rows / t.tile_rows, TailStrategy::GuardWithIf)
      .reorder(lane, row, tile, panels, block)
      .split(lane, outer, lane, lanes)
      .vectorize(lane)
      .unroll(outer)
      .unroll(row);
}

inline void schedule(algorithms::MarkedScores& s, WideTiling t, const Target& target) {
  const int lanes = vector_lanes(target, Float(32));
  s.marks.vectorize(lane);
  by_tile_and_panel(s.marks, s.panels, t, lanes);
  schedule(s.scores, s.marks, LoopLevel(s.marks, tile), t, lanes);
  s.across.compute_at(s.lanes, row).update().atomic().vectorize(s.lane_range);
}

/// The minima are taken while the scores are in registers.
inline void schedule(algorithms::RankedScores& s, WideTiling t, const Target& target) {
  const int lanes = vector_lanes(target, Float(32));
  s.minima.vectorize(lane);
  for (const Func& out : {s.all, s.minima}) by_tile_and_panel(out, s.panels, t, lanes);
  s.minima.update().compute_with(s.all.update(), lane);
  s.scores.dot.bound_extent(row, t.tile_rows).bound_extent(panel, 1);
  schedule(s.scores, s.all, LoopLevel(s.all, tile), t, lanes);
  s.across.compute_at(s.lowest, row).update().atomic().vectorize(s.lanes);
}

/// The columns are whole panels, and so whole vectors. Four vectors at a time hide the latency of a minimum.
inline void schedule(algorithms::ColumnMinima& s, const Target& target) {
  const int lanes = vector_lanes(target, Float(32));
  const Expr cols = extent(s.minima.output_buffer());
  s.minima.specialize(cols >= 4 * lanes).split(col, tile, col, 4 * lanes).vectorize(col, lanes).unroll(col);
  s.minima.split(col, tile, col, lanes, TailStrategy::RoundUp).vectorize(col);
  s.running.compute_at(s.minima, tile).vectorize(col, lanes).unroll(col);
  s.running.update().reorder(col, s.rows).vectorize(col, lanes).unroll(col);
}

}  // namespace nearkit::cpu
