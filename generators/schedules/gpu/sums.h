// Integer sums come out the same in any order, so threads may add to them with atomics.
#pragma once

#include "algorithms/sums.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

/// A warp has a row, so that one which stays holds up no other.
inline const int kSumCols = 32, kSumLanes = kThreads / kSumCols;

/// After the first pass few rows move, so their atomics seldom meet.
inline void schedule(algorithms::MovedRows& s) {
  const RVar part("part"), slot("slot");
  in_place(s.sums)
      .atomic()
      .split(s.sides.y, part, slot, kSumLanes, kGuard)
      .split(col, turn, thread, kSumCols, kGuard)
      .reorder(s.sides.x, turn, limb, thread, slot, part)
      .unroll(s.sides.x)
      .gpu_blocks(part)
      .gpu_threads(thread, slot);
}

inline void schedule(algorithms::Score& s) { reduce_all(s.total, s.rows); }

}  // namespace nearkit::gpu
