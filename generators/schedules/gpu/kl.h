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

/// A block for each row.
inline void schedule(algorithms::KlSums& s, Func out) {
  by_one_thread(out);
  out.gpu_blocks(tile);
  schedule_shares(s.sums, out);
  s.sums.chain.compute_at(s.sums.shares, s.sums.along);
  s.sums.total.compute_at(out, thread);
}

inline void schedule(algorithms::Normalizers& s, const Func& out) {
  schedule(static_cast<algorithms::KlSums&>(s), out);
  schedule_shares(s.tops, out);
  by_one_thread(s.tops.total.in().compute_at(out, tile));
  s.tops.total.compute_at(s.tops.total.in(), thread);
}

inline void schedule_kl_gradient(const Func& gradient) { spread(gradient, col).gpu_blocks(row); }

}  // namespace nearkit::gpu
