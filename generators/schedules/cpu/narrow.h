// Rows lie in the lanes and centers are broadcast, so nothing is ever compared across lanes.
#pragma once

#include <concepts>

#include "algorithms/int16.h"
#include "algorithms/narrow.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

/// Keeps a tile's scores against one panel of centers in registers, computed at `level`.
inline void schedule(algorithms::NarrowScores& s, const Func& out, const LoopLevel& level, int lanes) {
  s.norm.compute_at(out, tile).vectorize(row).update().vectorize(row);
  s.score.compute_at(level).vectorize(row, lanes).unroll(row).unroll(center);
  s.score.update().reorder(row, center, s.cols).vectorize(row, lanes).unroll(row).unroll(center);
}

inline void schedule(algorithms::Int16Scores& s, const Func& out, const LoopLevel& level, int lanes) {
  s.norm.compute_at(out, tile).vectorize(row);
  s.dot.compute_at(level).vectorize(row, lanes).unroll(row).unroll(center);
  Stage sum = s.dot.update().reorder(s.cols.x, row, center, s.cols.y).atomic().vectorize(s.cols.x);
  sum.vectorize(row, lanes).unroll(row).unroll(center);
}

template <class Nearest>
  requires std::same_as<Nearest, algorithms::NearestNarrow> || std::same_as<Nearest, algorithms::NearestInt16>
void schedule(Nearest& s, Func out, int tile_rows, const Target& target) {
  const int lanes = vector_lanes(target, Float(32));
  out.split(row, tile, row, tile_rows, TailStrategy::RoundUp).vectorize(row, lanes).unroll(row);
  s.top.compute_at(out, tile).vectorize(row, lanes).unroll(row);
  s.top.update().reorder(row, s.centers.x, s.centers.y).vectorize(row, lanes).unroll(row).unroll(s.centers.x);
  schedule(s.scores, out, LoopLevel(s.top, s.centers.y), lanes);
}

template <class Scores>
void schedule_lower_bounds(Scores& s, Func out, int tile_rows, int panel_size, const Target& target) {
  const int lanes = vector_lanes(target, Float(32));
  out.tile(row, center, tile, panel, row, center, tile_rows, panel_size, TailStrategy::RoundUp)
      .reorder(row, center, panel, tile)
      .vectorize(row, lanes)
      .unroll(row)
      .unroll(center);
  schedule(s, out, LoopLevel(out, panel), lanes);
}

}  // namespace nearkit::cpu
