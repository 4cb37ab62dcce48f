#pragma once

#include "algorithms/distances.h"
#include "schedules/cpu/common.h"
#include "schedules/cpu/prefetch_inputs.h"

namespace nearkit::cpu {

inline void schedule(algorithms::OrderedSums& s, const LoopLevel& level, const Var& side_by_side = row) {
  s.whole.compute_at(level).bound(lane, 0, s.lanes).unroll(side_by_side);
  s.whole.update().reorder(lane, side_by_side, s.steps).unroll(side_by_side);
  if (s.lanes == 1) return;
  s.whole.vectorize(lane).update().vectorize(lane);
  s.partial.compute_at(level).vectorize(lane).specialize(s.cols % s.lanes == 0);
}

/// For narrow rows with one sum. With no loop over the columns, the differences and products share vectors, and the
/// processor overlaps the additions of several pairs by itself.
inline void schedule_unrolled(algorithms::OrderedSums& s, Func out) {
  constexpr int kNarrowCols = 16;
  s.whole.compute_at(out, row).bound(lane, 0, 1);
  for (int cols = 1; cols <= kNarrowCols; ++cols) {
    out.specialize(s.cols == cols);
    s.whole.update().specialize(s.cols == cols).unroll(s.steps);
  }
}

/// Several pairs run side by side, which hides the latency of each one's additions and of its rows' cache misses.
inline void schedule(algorithms::PairDistances& s, Func out, const ImageParam& rows, const ImageParam& index,
                     Pipeline pipeline, const Target& target) {
  constexpr int kNarrowLines = 3;
  if (s.sums.lanes == 1 && s.sums.whole.outputs() == 1) return schedule_unrolled(s.sums, out);
  const int chains = s.sums.whole.outputs() * std::max(1, s.sums.lanes / vector_lanes(target, Float(64)));
  const int pairs = std::clamp(8 / chains, 1, 4);
  auto* prefetch = new PrefetchListed(rows, index, out, tile, pairs, kNarrowLines);
  pipeline.add_custom_lowering_pass(s.sums.lanes == 1 ? prefetch : prefetch->along(s.sums.steps.x, s.sums.lanes));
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
