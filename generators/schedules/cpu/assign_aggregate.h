// The driver passes a tile that stays in the first cache, so the sums find its rows and labels there.
#pragma once

#include "algorithms/assign_aggregate.h"
#include "schedules/cpu/narrow.h"

namespace nearkit::cpu {

inline void schedule(algorithms::AssignAggregate& s, int tile_rows, const Target& target) {
  const int lanes = vector_lanes(target, Int(64));
  schedule(s.screen, s.nearest, tile_rows, target);
  s.label.compute_root().store_in(MemoryType::Stack).vectorize(row, lanes, TailStrategy::RoundUp);
  s.sums.update().reorder(s.rows, center, limb, col);
  s.digits.compute_at(s.sums, limb).store_in(MemoryType::Stack).vectorize(row, lanes, TailStrategy::RoundUp);
  for (const Func& sum : {s.sums, s.counts}) reduce_in_lanes(sum, s.rows, tile_rows).compute_at(sum, center);
}

}  // namespace nearkit::cpu
