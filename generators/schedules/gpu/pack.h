#pragma once

#include "algorithms/pairs/pack.h"
#include "schedules/gpu/quads.h"

namespace nearkit::gpu {

inline void schedule(algorithms::PackedRows& s) {
  schedule_rows(s.terms.reorder(col, row).unroll(col), {&s.sizes, &s.errors});

  const RVar part("part"), slot("slot");
  in_place(s.words)
      .allow_race_conditions()
      .split(s.places.z, part, slot, kThreads / algorithms::kSlabWords)
      .reorder(s.places.y, s.places.x, slot, part)
      .gpu_blocks(part)
      .gpu_threads(s.places.x, slot);
}

inline void schedule(algorithms::PackedExtremes& s) {
  s.extremes.split(col, tile, col, 1).gpu_blocks(tile).gpu_threads(col);
  s.share.in().compute_at(s.extremes, tile).reorder(col, lane).gpu_threads(lane);
  s.share.compute_at(s.share.in(), col).update().unroll(s.turns, 16);
}

}  // namespace nearkit::gpu
