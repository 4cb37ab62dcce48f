#pragma once

#include "algorithms/distances.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

/// Each partial sum of a wide row has a thread of its own, so neighbouring threads load neighbouring columns.
inline void schedule(algorithms::OrderedSums& s, const Func& out) {
  if (s.lanes == 1) {
    spread(out, row);
    s.whole.compute_at(out, thread);
    return;
  }
  share_rows(s.partial.bound(lane, 0, s.lanes), out);
  s.whole.compute_at(s.partial, turn);
}

inline void schedule(algorithms::UnitRows& s, const Func& unit, const Func& length) {
  along_rows(unit);
  schedule(s.sums, length);
}

}  // namespace nearkit::gpu
