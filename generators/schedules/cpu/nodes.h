// A node's children lie in the lanes, and their sums stay in registers while the columns pass by.
#pragma once

#include "algorithms/nodes.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

inline void schedule(algorithms::NodeDistances& s, const Target& target) {
  const int lanes = vector_lanes(target, Float(64));
  s.distance.vectorize(lane, lanes).unroll(lane);
  s.sum.compute_at(s.distance, row).vectorize(lane, lanes).unroll(lane);
  s.sum.update().reorder(lane, s.cols).vectorize(lane, lanes).unroll(lane);
  s.bits.compute_at(s.near, row).update().atomic().vectorize(s.lanes);
}

}  // namespace nearkit::cpu
