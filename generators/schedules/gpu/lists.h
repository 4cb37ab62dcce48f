#pragma once

#include "algorithms/pairs/list.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

/// Two launches, each with a GPU block for each block of the sums. Neighbouring threads take neighbouring values.
inline void schedule(algorithms::RunningSums& s) {
  const auto deal = [](Func f, const Var& v) {
    f.split(v, turn, thread, kThreads, kGuard).reorder(turn, thread).gpu_threads(thread);
  };
  deal(s.within.compute_root().gpu_blocks(block), col);
  deal(s.values.compute_at(s.within, block), col);
  for (Func by_run : {s.run, s.before}) deal(by_run.compute_at(s.within, block), lane);

  deal(s.sums.gpu_blocks(block), col);
  deal(s.share.compute_at(s.sums, block), lane);
  s.offset.compute_at(s.sums, block).gpu_threads(block);
}

inline void schedule(algorithms::MarkCounts& s) {
  schedule(s.ends);
  s.count.compute_at(s.ends.values, turn).update().unroll(s.panels, 4);
}

inline void schedule(algorithms::PairList& s) {
  spread(s.pair, row);
  s.owner.position.compute_at(s.pair, thread);
  s.walk.compute_at(s.pair, thread).update().unroll(s.panels, 4);
}

}  // namespace nearkit::gpu
