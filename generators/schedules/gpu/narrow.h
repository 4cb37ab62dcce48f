// A thread keeps `tile` rows by one panel of centers in registers, and its rows' running minima beside them. All
// the threads of a warp read the same center at once, which the cache serves as one broadcast.
#pragma once

#include "algorithms/narrow.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

inline void schedule(algorithms::NarrowScores& s, const Func& out, const LoopLevel& level) {
  s.norm.compute_at(out, thread).unroll(row).update().reorder(row, s.cols).unroll(row);
  s.score.compute_at(level).unroll(row).unroll(center);
  s.score.update().reorder(row, center, s.cols).unroll(row).unroll(center);
}

inline void schedule(algorithms::NearestNarrow& s, Func out, int tile_rows) {
  spread(out.split(row, thread, row, tile_rows, TailStrategy::RoundUp).unroll(row), thread);
  s.top.compute_at(out, thread).unroll(row);
  s.top.update().reorder(row, s.centers.x, s.centers.y).unroll(row).unroll(s.centers.x);
  schedule(s.scores, out, LoopLevel(s.top, s.centers.y));
}

inline void schedule_lower_bounds(algorithms::NarrowScores& s, Func out, int tile_rows, int panel_size) {
  out.tile(row, center, thread, panel, row, center, tile_rows, panel_size, TailStrategy::RoundUp)
      .reorder(row, center, panel, thread)
      .unroll(row)
      .unroll(center);
  spread(out, thread);
  schedule(s, out, LoopLevel(out, panel));
}

}  // namespace nearkit::gpu
