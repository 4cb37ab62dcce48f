#pragma once

#include "algorithms/distances.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

inline void schedule(algorithms::OrderedSums& s, const LoopLevel& level) {
  s.whole.compute_at(level).bound(lane, 0, s.lanes).unroll(row);
  s.whole.update().reorder(lane, row, s.steps).unroll(row);
  if (s.lanes == 1) return;
  s.whole.vectorize(lane).update().vectorize(lane);
  s.partial.compute_at(level).vectorize(lane).specialize(s.cols % s.lanes == 0);
}

/// Several pairs run side by side, which hides the latency of each one's additions and of its rows' cache misses.
inline void schedule(algorithms::PairDistances& s, Func out, const Target& target) {
  const int chains = s.sums.whole.outputs() * std::max(1, s.sums.lanes / vector_lanes(target, Float(64)));
  const int pairs = std::clamp(8 / chains, 1, 4);
  out.split(row, tile, row, pairs, TailStrategy::GuardWithIf);
  s.pair.compute_at(out, tile).bound_extent(row, pairs).unroll(row);
  s.sums.whole.bound_extent(row, pairs);
  if (s.sums.lanes > 1) s.sums.partial.bound_extent(row, pairs).unroll(row);
  schedule(s.sums, LoopLevel(out, tile));
}

inline void schedule(algorithms::UnitRows& s, Func unit, const Func& length, const Target& target) {
  unit.vectorize(col, vector_lanes(target, Float(64)), TailStrategy::GuardWithIf);
  schedule(s.sums, LoopLevel(length, row));
}

}  // namespace nearkit::cpu
