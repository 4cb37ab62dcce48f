#pragma once

#include "algorithms/sums.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

/// Columns lie in the lanes, so entries with the same label never meet within a vector.
inline void schedule(algorithms::Aggregate& s, const Target& target) {
  s.sums.update()
      .reorder(col, limb, s.entries)
      .vectorize(col, vector_lanes(target, Int(64)), TailStrategy::GuardWithIf);
  s.counts.update().unscheduled();
}

inline void schedule(algorithms::Score& s, const Target& target) {
  reduce_in_lanes(s.total, s.rows, vector_lanes(target, Int(64))).compute_at(s.total, limb);
}

inline void schedule(algorithms::Quotients& s, Func out, const Target& target) {
  const int lanes = vector_lanes(target, Float(64));
  out.split(col, tile, col, lanes, TailStrategy::GuardWithIf).vectorize(col);
  s.total.compute_at(out, tile).vectorize(col, lanes, TailStrategy::GuardWithIf);
  s.total.update().reorder(col, s.limbs).vectorize(col, lanes, TailStrategy::GuardWithIf);
}

}  // namespace nearkit::cpu
