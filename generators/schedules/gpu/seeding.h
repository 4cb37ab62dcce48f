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

}  // namespace nearkit::gpu
