#pragma once

#include "algorithms/sums.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

constexpr int kRowsAhead = 6;

/// Columns lie in the lanes, so entries with the same label never meet within a vector.
inline void schedule(algorithms::Aggregate& s, const ImageParam& rows, const ImageParam& units, const Target& target) {
  const int lanes = vector_lanes(target, Int(64));
  const OutputImageParam out = s.sums.output_buffer();
  Stage add = s.sums.update().split(col, tile, col, lanes, TailStrategy::GuardWithIf).vectorize(col);
  add.reorder(col, limb, tile, s.entries);
  // Most data takes one limb or two. Unrolled, they share their loads and roundings, and lose their branches.
  for (const int limbs : {1, 2, 3}) {
    Stage known = add.specialize(extent(out, 1) == limbs && extent(units) == limbs + 1).unroll(limb);
    // Rows that fill one vector have no loop over columns. Wider ones come in any order, and are fetched ahead.
    known.specialize(extent(out, 0) == lanes);
    // Halide steps through a prefetch of several lines as if the elements were bytes, so floats go a vector at a time.
    const VarOrRVar at = rows.type().bytes() == 1 ? VarOrRVar(s.entries) : VarOrRVar(tile);
    known.specialize(extent(out, 0) > 2 * lanes)
        .prefetch(rows, at, s.entries, kRowsAhead, PrefetchBoundStrategy::NonFaulting);
  }
  s.counts.update().unscheduled();
}

inline void schedule(algorithms::Score& s, const Target& target) {
  reduce_in_lanes(s.total, s.rows, vector_lanes(target, Int(64))).compute_at(s.total, limb);
}

inline void schedule(algorithms::Quotients& s, Func out, const Target& target) {
  const int lanes = vector_lanes(target, Float(64));
  out.split(col, tile, col, lanes, TailStrategy::GuardWithIf).vectorize(col);
  s.total.compute_at(out, tile).vectorize(col, lanes, TailStrategy::GuardWithIf);
  s.total.update().reorder(col, s.limbs).vectorize(col, lanes, TailStrategy::GuardWithIf);
}

}  // namespace nearkit::cpu
