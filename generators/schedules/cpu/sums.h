#pragma once

#include "algorithms/sums.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

constexpr int kRowsAhead = 8;

/// Columns lie in the lanes, so entries with the same label never meet within a vector.
inline void schedule(algorithms::Aggregate& s, const ImageParam& rows, const ImageParam& units, const Target& target) {
  const int lanes = vector_lanes(target, Int(64));
  const OutputImageParam out = s.sums.output_buffer();
  const auto across = [&](Stage stage, int cols, TailStrategy tail) {
    return stage.split(col, tile, col, cols, tail).reorder(col, limb, tile, s.entries).vectorize(col);
  };
  const auto fetch_ahead = [&](Stage stage) {
    // Halide steps through a prefetch of several lines as if the elements were bytes, so floats go a tile at a time.
    const VarOrRVar at = rows.type().bytes() == 1 ? VarOrRVar(s.entries) : VarOrRVar(tile);
    stage.prefetch(rows, at, s.entries, kRowsAhead, PrefetchBoundStrategy::NonFaulting);
  };
  // Most data takes one limb or two. Unrolled, they share their loads and roundings, and lose their branches.
  for (const int limbs : {1, 2}) {
    Stage known = s.sums.update().specialize(extent(out, 1) == limbs && extent(units) == limbs + 1);
    // Rows that fill one vector have no loop over columns.
    const Expr dense =
        rows.dim(1).stride() == lanes && out.dim(1).stride() == lanes && out.dim(2).stride() == limbs * lanes;
    across(known.specialize(extent(out, 0) == lanes && dense), lanes, TailStrategy::RoundUp).unroll(limb);
    // Wide rows come in any order, so they are fetched ahead.
    Stage wide = known.specialize(extent(out, 0) > 16);
    fetch_ahead(across(wide.specialize(extent(out, 0) % 16 == 0), 16, TailStrategy::RoundUp).unroll(limb));
    fetch_ahead(across(wide, lanes, TailStrategy::GuardWithIf).unroll(limb));
    across(known, lanes, TailStrategy::GuardWithIf).unroll(limb);
  }
  fetch_ahead(across(s.sums.update(), lanes, TailStrategy::GuardWithIf));
  const RVar steps("steps"), inner("inner");
  s.counts.update().split(s.entries, steps, inner, 8).unroll(inner);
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
