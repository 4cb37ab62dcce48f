// Centers lie in the lanes and rows are broadcast, so any list of rows keeps the vectors full.
#pragma once

#include "algorithms/wide.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

/// A panel is reused for this many rows before the next is loaded. Their running minima fit in the first cache.
constexpr int kWideBlockRows = 96;

/// Keeps a tile's dot products with one panel in registers, computed at `level`.
inline void schedule(algorithms::WideScores& s, const Func& out, const LoopLevel& level, int lanes) {
  for (Func per_row : {s.picked, s.terms}) {
    if (!per_row.defined()) continue;
    per_row.compute_at(out, block).bound_storage(row, kWideBlockRows).store_in(MemoryType::Stack);
    per_row.vectorize(row, 8, TailStrategy::RoundUp);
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

inline void schedule(algorithms::NearestWide& s, Func out, int tile_rows, const Target& target) {
  const int lanes = vector_lanes(target, Float(32));
  out.split(row, block, row, kWideBlockRows, TailStrategy::GuardWithIf).vectorize(row, 8, TailStrategy::GuardWithIf);

  s.top.compute_at(out, block).bound_storage(row, kWideBlockRows).store_in(MemoryType::Stack);
  s.top.split(row, outer, row, tile_rows, TailStrategy::RoundUp).vectorize(lane).unroll(row);
  s.top.update()
      .split(row, tile, row, tile_rows, TailStrategy::RoundUp)
      .reorder(lane, s.centers.x, row, tile, s.centers.y)
      .vectorize(lane)
      .unroll(s.centers.x)
      .unroll(row);
  schedule(s.scores, out, LoopLevel(s.top, tile), lanes);

  for (Func across : {s.lowest, s.first, s.second}) {
    across.compute_at(out, block).bound_storage(row, kWideBlockRows).store_in(MemoryType::Stack);
    across.update().atomic().vectorize(s.lanes);
  }
}

inline void schedule_lower_bounds(algorithms::WideScores& s, Func out, int tile_rows, const Target& target) {
  const int lanes = vector_lanes(target, Float(32));
  out.split(row, tile, row, tile_rows, TailStrategy::GuardWithIf)
      .split(tile, block, tile, kWideBlockRows / tile_rows, TailStrategy::GuardWithIf)
      .reorder(lane, row, tile, panel, block)
      .vectorize(lane, lanes);
  s.dot.bound_extent(row, tile_rows);
  schedule(s, out, LoopLevel(out, tile), lanes);
}

/// The outputs have a whole number of tiles.
inline void schedule(algorithms::RankedScores& s, int tile_rows, const Target& target) {
  const int lanes = vector_lanes(target, Float(32));
  s.all.split(row, tile, row, tile_rows, TailStrategy::RoundUp)
      .split(tile, block, tile, kWideBlockRows / tile_rows, TailStrategy::GuardWithIf)
      .reorder(lane, row, tile, panel, block)
      .vectorize(lane, lanes)
      .unroll(lane)
      .unroll(row);
  schedule(s.scores, s.all, LoopLevel(s.all, tile), lanes);

  s.minima.split(row, tile, row, 2, TailStrategy::RoundUp).vectorize(lane).unroll(row);
  s.running.compute_at(s.minima, tile).vectorize(lane).unroll(row);
  s.running.update().reorder(lane, row, s.panels).vectorize(lane).unroll(row);
  s.across.compute_at(s.lowest, row).update().atomic().vectorize(s.lanes);
}

}  // namespace nearkit::cpu
