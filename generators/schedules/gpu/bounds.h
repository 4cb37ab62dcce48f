#pragma once

#include "algorithms/bounds.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

inline void schedule(algorithms::LoosenedBounds& s, const Func& doubts) {
  spread(in_place(s.upper), row);
  spread(in_place(s.lower).reorder(panel, row), row);
  spread(doubts, row);
  s.doubts.compute_at(doubts, thread);
}

}  // namespace nearkit::gpu
