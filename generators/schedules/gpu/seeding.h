#pragma once

#include "algorithms/seeding.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

/// A GPU block takes one candidate and one block of rows. The blocks of the same rows are neighbours in the grid,
/// so they run together and memory is read once for all the candidates. The two Funcs add up the distances.
inline void schedule(algorithms::SeedUpdate& s, Func to_seed, Func to_candidates) {
  spread(in_place(s.closest), row);
  to_seed.compute_at(s.closest, thread);

  const RVar steps("steps"), inner("inner");
  Func shares = s.potential.update().split(s.rows, steps, inner, kThreads, kGuard).rfactor(inner, lane);
  s.potential.gpu_blocks(center, block).update().gpu_blocks(center, block);
  shares.in().compute_at(s.potential, center).gpu_threads(lane);
  shares.compute_at(shares.in(), lane);
  to_candidates.compute_at(shares, steps);
}

inline void schedule(algorithms::SeedUpdate& s, algorithms::RowDistances& to_seed,
                     algorithms::RowDistances& to_candidates) {
  if (to_seed.sums.lanes == 1) return schedule(s, to_seed.sums.whole, to_candidates.sums.whole);
  spread(in_place(s.closest), row);
  to_seed.sums.whole.compute_at(s.closest, thread);

  // A thread takes one wide row only. In a loop over rows, the left-over columns of its center would spill.
  const RVar part("part"), inner("inner");
  Func shares =
      s.potential.update().split(s.rows, part, inner, kThreads, kGuard).rfactor({{inner, lane}, {part, tile}});
  drop_guard(s.potential);
  s.potential.gpu_blocks(center, block);
  s.potential.update().atomic().reorder(inner, center, block, part).gpu_blocks(center, block, part);
  shares.in().compute_at(s.potential, center).reorder(lane, center, block, tile).gpu_threads(lane);
  shares.compute_at(shares.in(), lane);
  to_candidates.sums.whole.compute_at(shares.in(), lane);
  for (algorithms::OrderedSums* sums : {&to_seed.sums, &to_candidates.sums}) {
    sums->whole.bound(lane, 0, sums->lanes).unroll(lane).update().reorder(lane, sums->steps).unroll(lane);
  }
}

}  // namespace nearkit::gpu
