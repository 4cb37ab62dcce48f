#pragma once

#include "algorithms/lists.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

inline void schedule(algorithms::RowList& s) {
  s.mask.compute_root().update().unroll(s.bits);
  for (Func& level : s.levels) level.compute_root();
  s.top.compute_root();
}

inline void schedule_elements(Func out, const Target& target) {
  out.vectorize(row, vector_lanes(target, out.type()), TailStrategy::GuardWithIf);
}

}  // namespace nearkit::cpu
