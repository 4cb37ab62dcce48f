#pragma once

#include "algorithms/sums.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

constexpr int kRowsAhead = 8;

/// Columns lie in the lanes, so entries with the same label never meet within a vector.
inline void schedule(algorithms::Aggregate& s, const ImageParam& rows, const ImageParam& units, bool weighted,
                     const Target& target) {
  const int lanes = vector_lanes(target, Int(64));
  const OutputImageParam out = s.sums.output_buffer();
  const bool bytes = rows.type().bytes() == 1;
  const auto across = [&](Stage stage, int cols, TailStrategy tail) {
    stage.split(col, tile, col, cols, tail);
    s.sides ? stage.reorder(col, *s.sides, limb, tile, s.entries).unroll(*s.sides)
            : stage.reorder(col, limb, tile, s.entries);
    return cols > 1 ? stage.vectorize(col) : stage;
  };
  const auto fetch_ahead = [&](Stage stage) {
    if (s.entry == algorithms::Entry::single) return;
    // Halide steps through a prefetch of several lines as if the elements were bytes, so floats go a tile at a time.
    stage.prefetch(rows, bytes ? VarOrRVar(s.entries) : VarOrRVar(tile), s.entries, kRowsAhead,
                   PrefetchBoundStrategy::NonFaulting);
  };

  // Most data takes one limb or two. Unrolled, they share their loads and roundings, and lose their branches.
  for (const int limbs : {1, 2}) {
    if (bytes && limbs == 2 && !weighted) continue;
    Stage known = s.sums.update().specialize(extent(out, 1) == limbs && extent(units) == limbs + 1);
    // Wide rows come in any order, so they are fetched ahead.
    Stage wide = known.specialize(extent(out, 0) > 16);
    fetch_ahead(across(wide.specialize(extent(out, 0) % 16 == 0), 16, TailStrategy::RoundUp).unroll(limb));
    fetch_ahead(across(wide, lanes, TailStrategy::GuardWithIf).unroll(limb));
    // The driver pads most narrow rows to these widths, since a masked store would hold up the next row of its label.
    for (const int cols : {1, 2, 4, 8, 16})
      across(known.specialize(extent(out, 0) == cols), cols, TailStrategy::RoundUp).unroll(limb);
    across(known, lanes, TailStrategy::GuardWithIf).unroll(limb);
  }
  fetch_ahead(across(s.sums.update(), lanes, TailStrategy::GuardWithIf));

  const RVar steps("steps"), inner("inner");
  s.sides ? s.counts.update().unroll(*s.sides) : s.counts.update().split(s.entries, steps, inner, 8).unroll(inner);
}

/// For a multiple of 16 columns. Each member is a stage of its own, with a prefetch that PrefetchAhead
/// then moves on.
inline void schedule_bundles(algorithms::Aggregate& s, const ImageParam& rows, const ImageParam& units,
                             const Target& target) {
  constexpr int kCols = 16;
  const OutputImageParam out = s.sums.output_buffer();
  s.sums.update().split(col, tile, col, kCols, TailStrategy::RoundUp).reorder(limb, col, tile, s.entries);
  s.sums.update().vectorize(col, rows.type().is_float() ? vector_lanes(target, Int(64)) : kCols).unroll(col);
  for (const int limbs : {1, 2})
    s.sums.update().specialize(extent(out, 1) == limbs && extent(units) == limbs + 1).unroll(limb);
  for (Func& member : s.members) {
    member.compute_at(s.sums, tile).vectorize(col);
    member.prefetch(rows, row, row, 0, PrefetchBoundStrategy::NonFaulting);
  }
}

inline void schedule(algorithms::Score& s, const Target& target) {
  reduce_in_lanes(s.total, s.rows, vector_lanes(target, Int(64))).compute_at(s.total, limb);
}

inline void schedule(algorithms::Quotients& s, Func out, const Target& target) {
  const int lanes = vector_lanes(target, Float(64));
  out.split(col, tile, col, lanes, TailStrategy::GuardWithIf).vectorize(col);
  s.sum.total.compute_at(out, tile).vectorize(col, lanes, TailStrategy::GuardWithIf);
  s.sum.total.update().reorder(col, s.sum.limbs).vectorize(col, lanes, TailStrategy::GuardWithIf);
}

}  // namespace nearkit::cpu
