#pragma once

#include "algorithms/seeding.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

/// Rows lie in the lanes. A tile's distances to one center stay in registers.
inline void schedule(algorithms::SeedUpdate& s, algorithms::NarrowDistances& to_seed,
                     algorithms::NarrowDistances& to_candidates, int tile_rows, const Target& target) {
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
  for (algorithms::NarrowDistances* d : {&to_seed, &to_candidates}) {
    d->distance.bound_extent(row, tile_rows).vectorize(row, lanes, TailStrategy::RoundUp).unroll(row);
    d->distance.update().reorder(row, d->cols).vectorize(row, lanes).unroll(row);
  }
}

}  // namespace nearkit::cpu
