#pragma once

#include "algorithms/running_sums.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

inline void schedule(algorithms::RunningSums& s) {
  s.within.compute_root();
  for (Func stage : {s.values, s.run, s.before}) stage.compute_at(s.within, block);
  s.offset.compute_at(s.sums, block);
}

inline void schedule_elements(Func out, const Target& target) {
  out.vectorize(row, vector_lanes(target, out.type()), TailStrategy::GuardWithIf);
}

}  // namespace nearkit::cpu
