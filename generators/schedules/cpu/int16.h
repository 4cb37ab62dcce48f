#pragma once

#include "algorithms/int16.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

/// For rows that lie row after row, in a multiple of 16 columns.
inline void schedule_along_rows(algorithms::Int16Rows& s, Func pairs, Func steps, const Target& target) {
  const int lanes = vector_lanes(target, Float(32));
  s.step.compute_root();
  s.norm.compute_at(s.step, row);
  reduce_in_lanes(s.norm, s.cols, std::max(2 * lanes, 16)).compute_at(s.step, row);
  pairs.vectorize(col, 8, TailStrategy::RoundUp);
  steps.vectorize(row, lanes, TailStrategy::GuardWithIf);
}

/// For whole tiles of transposed rows.
inline void schedule_across_rows(algorithms::Int16Rows& s, Func pairs, Func steps, const Target& target) {
  const int lanes = vector_lanes(target, Float(32));
  s.step.compute_root().split(row, tile, row, 2 * lanes, TailStrategy::RoundUp).vectorize(row);
  s.norm.compute_at(s.step, tile).vectorize(row).update().reorder(row, s.cols).vectorize(row);
  pairs.vectorize(row, lanes, TailStrategy::RoundUp);
  steps.vectorize(row, lanes, TailStrategy::RoundUp);
}

/// Four pairs run side by side, so that their rows and centers arrive from memory together.
inline void schedule(algorithms::PairBounds& s, Func out) {
  constexpr int kPairs = 4;
  const RVar half("half"), inner("inner");
  out.split(row, tile, row, kPairs, TailStrategy::GuardWithIf).vectorize(row);
  s.pair.compute_at(out, tile).bound_extent(row, kPairs).unroll(row);
  s.dot.compute_at(out, tile).bound_extent(row, kPairs).unroll(row);
  Func shares = s.dot.update(0).split(s.runs.x, inner, half, 2).rfactor(inner, lane);
  shares.compute_at(out, tile)
      .reorder_storage(lane, row)
      .reorder(lane, row)
      .bound_extent(row, kPairs)
      .vectorize(lane)
      .unroll(row);
  shares.update().reorder(half, lane, row, s.runs.y).atomic().vectorize(half).vectorize(lane).unroll(row);
  s.dot.update(0).atomic().vectorize(inner).unroll(row);
  s.dot.update(1).reorder(s.rest.x, row, s.rest.y).atomic().vectorize(s.rest.x).unroll(row);
}

}  // namespace nearkit::cpu
