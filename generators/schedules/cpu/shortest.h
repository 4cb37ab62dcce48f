// Queries lie in the lanes and candidates are broadcast. A vector of queries keeps its keys in registers for the
// whole of its list.
#pragma once

#include "algorithms/shortest.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

inline void schedule(algorithms::Shortest& s, Func out, int tile_rows, const Target& target) {
  const int lanes = std::min(tile_rows, vector_lanes(target, Float(64)));
  out.bound(lane, 0, s.slots)
      .split(row, tile, row, tile_rows, TailStrategy::RoundUp)
      .split(row, outer, row, lanes)
      .reorder(row, lane, outer, tile)
      .vectorize(row)
      .unroll(lane);
  out.specialize(s.planar && !s.resume);
  out.specialize(!s.resume);
  s.top.compute_at(out, outer).vectorize(row).update().reorder(row, s.panels).vectorize(row);
  s.sorted.compute_at(s.top, row);
  s.keys.compute_at(s.top, row).unroll(center);
}

}  // namespace nearkit::cpu
