// A thread keeps one query's keys in registers. The threads of a group read the same candidate at once.
#pragma once

#include "algorithms/shortest.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

inline void schedule(algorithms::Shortest& s, Func out) {
  spread(out.bound(lane, 0, s.slots).reorder(lane, row).unroll(lane), row);
  s.top.compute_at(out, thread).update().reorder(row, s.panels);
  s.sorted.compute_at(s.top, row);
  s.keys.compute_at(s.top, row).unroll(center);
}

}  // namespace nearkit::gpu
