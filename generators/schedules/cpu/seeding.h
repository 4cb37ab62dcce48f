#pragma once

#include "algorithms/seeding.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

/// Rows lie in the lanes. A tile's distances to one center stay in registers.
inline void schedule(algorithms::SeedUpdate& s, algorithms::ColumnDistances& to_seed,
                     algorithms::ColumnDistances& to_candidates, int tile_rows, const Target& target) {
  const int lanes = vector_lanes(target, Float(64));
  s.closest.update().split(row, tile, row, tile_rows, TailStrategy::RoundUp).vectorize(row, lanes).unroll(row);

  const RVar tiles("tiles"), in_tile("in_tile"), vectors("vectors"), inner("inner");
  Func shares = s.potential.update()
                    .split(s.rows, tiles, in_tile, tile_rows)
                    .split(in_tile, vectors, inner, lanes)
                    .rfactor(inner, lane);
  s.potential.update().atomic().vectorize(inner);
  shares.compute_at(s.potential, center).vectorize(lane);
  shares.update().reorder(lane, vectors, tiles).vectorize(lane).unroll(vectors);

  to_seed.distance.compute_at(s.closest, tile);
  to_candidates.distance.compute_at(shares, tiles);
  for (algorithms::ColumnDistances* d : {&to_seed, &to_candidates}) {
    d->distance.bound_extent(row, tile_rows).vectorize(row, lanes, TailStrategy::RoundUp).unroll(row);
    d->distance.update().reorder(row, d->cols).vectorize(row, lanes).unroll(row);
  }
}

/// A row's partial sums lie in the lanes.
inline void schedule(algorithms::SeedUpdate& s, algorithms::RowDistances& to_seed,
                     algorithms::RowDistances& to_candidates) {
  to_seed.sums.whole.compute_at(s.closest, row);
  to_candidates.sums.whole.compute_at(s.potential, s.rows);
  for (algorithms::OrderedSums* sums : {&to_seed.sums, &to_candidates.sums}) {
    sums->whole.bound(lane, 0, sums->lanes).vectorize(lane).update().reorder(lane, sums->steps).vectorize(lane);
  }
}

}  // namespace nearkit::cpu
