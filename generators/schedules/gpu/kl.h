#pragma once

#include "algorithms/kl.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

/// Leaves a stage to one thread of its row's block.
inline void by_one_thread(Stage stage) { stage.split(row, tile, thread, 1).gpu_threads(thread); }

/// A thread for each lane, so that loads are coalesced. The shares meet in shared memory.
inline void schedule_shares(algorithms::RowFold& s, const Func& out) {
  s.shares.compute_at(s.shares.in().compute_at(out, tile).gpu_threads(lane), lane);
}

/// A block for each row, or with one lane a thread.
inline void schedule(algorithms::KlSums& s, Func out, int lanes) {
  s.sums.chain.compute_at(s.sums.shares, s.sums.along);
  s.sums.total.compute_at(out, thread);
  if (lanes == 1) {
    spread(out, row);
    s.sums.shares.compute_at(out, thread);
    return;
  }
  by_one_thread(out);
  out.gpu_blocks(tile);
  schedule_shares(s.sums, out);
  s.sums.chain.update().unroll(s.sums.links);
}

inline void schedule(algorithms::Normalizers& s, const Func& out, int lanes) {
  schedule(static_cast<algorithms::KlSums&>(s), out, lanes);
  if (lanes == 1) {
    for (Func stage : {s.tops.shares, s.tops.total}) stage.compute_at(out, thread);
    return;
  }
  schedule_shares(s.tops, out);
  s.tops.shares.update().unroll(s.tops.along, algorithms::kChainLength, kGuard);
  by_one_thread(s.top.compute_at(out, tile));
  s.tops.total.compute_at(s.top, thread);
}

/// A thread takes several columns of one row, so that it converts the row's factors once.
inline void schedule_kl_gradient(Func gradient) {
  constexpr int kTurns = 8;
  gradient.split(col, tile, col, kTurns * kThreads, kGuard).split(col, turn, thread, kThreads);
  gradient.reorder(turn, thread, tile, row).never_partition_all().gpu_blocks(tile, row).gpu_threads(thread);
}

}  // namespace nearkit::gpu
