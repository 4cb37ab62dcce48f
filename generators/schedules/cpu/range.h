#pragma once

#include "algorithms/range.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

inline void schedule(algorithms::ValueRange& s, const Target& target) {
  s.range.compute_root();
  reduce_in_lanes(s.range, s.r.x, 2 * vector_lanes(target, s.range.types()[0])).compute_root();
}

}  // namespace nearkit::cpu
