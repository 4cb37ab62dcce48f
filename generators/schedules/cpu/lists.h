#pragma once

#include "algorithms/lists.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

inline void schedule(algorithms::RowList& s) {
  s.masks.compute_root();
  s.word.compute_at(s.masks, block);
  s.totals.compute_root();
}

inline void schedule_elements(Func out, const Target& target) {
  out.vectorize(row, vector_lanes(target, out.type()), TailStrategy::GuardWithIf);
}

}  // namespace nearkit::cpu
