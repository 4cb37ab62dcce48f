// Rows lie in the lanes.
#pragma once

#include "algorithms/seeding.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

inline void schedule(algorithms::TileSavings& s, const algorithms::TiledRows& in, const Target& target) {
  const int lanes = vector_lanes(target, Float(64));
  s.nearer.bound(lane, 0, in.tile_rows).vectorize(lane, 2 * lanes).unroll(lane);
  // A known width turns the strided loads into shuffles, and rows that lie column by column need none.
  for (int cols = 1; cols <= in.most_cols; ++cols) {
    s.nearer.specialize(extent(in.rows) == cols && in.rows.dim(1).stride() == 1);
    if (cols > 1)
      s.nearer.specialize(extent(in.rows) == cols && in.rows.dim(1).stride() == cols && in.rows.dim(0).stride() == 1);
  }
  s.nearer.specialize_fail("the rows are not dense, or have too many columns");

  const RVar vectors("vectors"), inner("inner");
  Func shares = s.saved.update().split(s.rows.x, vectors, inner, lanes).rfactor(inner, lane);
  shares.compute_root().vectorize(lane);
  shares.update().reorder(lane, vectors, s.rows.y).vectorize(lane).unroll(vectors).specialize(extent(in.weights) == 1);
  s.saved.update().atomic().vectorize(inner);
}

inline void schedule(algorithms::MarkedGains& s, const Target& target) {
  constexpr int kMostRows = 2048;
  s.terms.compute_root().bound_storage(row, kMostRows).store_in(MemoryType::Stack);
  s.terms.vectorize(row, vector_lanes(target, Float(32)), TailStrategy::RoundUp);
  s.word.compute_at(s.marks, block).update().atomic().vectorize(s.bits);
  s.total.compute_at(s.saved, center);
  reduce_in_lanes(s.total, s.rows, algorithms::kWordRows).compute_at(s.saved, center);
}

}  // namespace nearkit::cpu
