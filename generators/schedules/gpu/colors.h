// A thread for each colour.
#pragma once

#include "algorithms/colors.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

inline void schedule(algorithms::ColorPoints& s) {
  spread(s.points.reorder(col, row), row);
  s.coordinates.compute_at(s.points, thread);
}

inline void schedule(algorithms::NearestColor& s, const Func& out) {
  spread(out, row);
  s.best.compute_at(out, thread);
}

inline void schedule(algorithms::ColorSums& s) {
  const RVar part("part"), slot("slot");
  spread(s.sums, center);
  s.sums.update().atomic().split(s.rows, part, slot, kThreads, kGuard).reorder(col, slot, part).unroll(col);
  s.sums.update().gpu_blocks(part).gpu_threads(slot);
}

}  // namespace nearkit::gpu
