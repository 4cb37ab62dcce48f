#pragma once

#include "algorithms/kl.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

/// A block for each row and a thread for each lane, so that loads are coalesced. The shares meet in global memory.
inline void schedule_shares(algorithms::RowFold& s) {
  Func stored = s.shares.in().compute_root().gpu_blocks(row).gpu_threads(lane);
  s.shares.compute_at(stored, lane);
}

inline void schedule(algorithms::KlSums& s, const Func& out) {
  schedule_shares(s.sums);
  s.sums.chain.compute_at(s.sums.shares, s.sums.along);
  spread(out, row);
  s.sums.total.compute_at(out, thread);
}

inline void schedule(algorithms::Normalizers& s, const Func& out) {
  schedule(static_cast<algorithms::KlSums&>(s), out);
  schedule_shares(s.tops);
  Func tops = s.tops.total.in().compute_root();
  spread(tops, row);
  s.tops.total.compute_at(tops, thread);
}

inline void schedule_kl_gradient(const Func& gradient) { spread(gradient, col).gpu_blocks(row); }

}  // namespace nearkit::gpu
