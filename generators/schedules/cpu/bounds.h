#pragma once

#include "algorithms/bounds.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

inline void schedule(algorithms::LoosenedBounds& s, Func doubts, const Target& target) {
  const int lanes = vector_lanes(target, Float(32));
  s.upper.update().vectorize(row, lanes, TailStrategy::GuardWithIf);
  s.lower.update().vectorize(row, lanes, TailStrategy::GuardWithIf);
  doubts.split(row, tile, row, lanes, TailStrategy::GuardWithIf).vectorize(row);
  s.doubts.compute_at(doubts, tile).vectorize(row, lanes, TailStrategy::GuardWithIf);
  s.doubts.update().reorder(row, s.groups).vectorize(row, lanes, TailStrategy::GuardWithIf);
}

}  // namespace nearkit::cpu
