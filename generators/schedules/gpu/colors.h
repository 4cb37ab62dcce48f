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
  spread(s.sums, center);
  spread_entries(s.sums.update().atomic().reorder(col, s.rows).unroll(col), s.rows);
}

}  // namespace nearkit::gpu
