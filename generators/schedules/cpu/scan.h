// Additions within a segment depend on each other, so several segments run side by side in scalar registers.
#pragma once

#include "algorithms/scan.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

inline void schedule(algorithms::ScanTotals& s, const Func& out, const Target& target) {
  using algorithms::segment;
  const int lanes = vector_lanes(target, Int(64));
  s.largest.compute_at(out, block);
  reduce_in_lanes(s.largest, s.all, 2 * lanes).compute_at(out, block);
  s.block_sum.compute_at(out, block);
  s.segment_sum.compute_at(out, block).vectorize(segment, lanes);
  if (s.segment_sum.type().is_float()) {
    s.segment_sum.update().split(segment, tile, segment, 4).reorder(segment, s.r, tile).unroll(segment).unroll(s.r);
  } else {
    s.segment_sum.update().atomic().vectorize(s.r);
  }
}

inline void schedule(algorithms::ScanSums& s, Func out, const Target& target) {
  out.vectorize(lane, vector_lanes(target, Int(64))).unroll(lane);
  s.start.compute_at(out, block).update().unroll(s.r);
  s.local.compute_at(out, block).update(0).unscheduled();
  s.local.update(1).unroll(s.r);
}

}  // namespace nearkit::cpu
