#pragma once

#include "algorithms/models.h"
#include "schedules/cpu/distances.h"

namespace nearkit::cpu {

/// A tile of labels shares each load of a row, and its centers stay in cache while the rows pass by.
inline void schedule(algorithms::LabelProbabilities& s, Func probabilities, int tile_labels, const Target& target) {
  const int lanes = vector_lanes(target, Float(64));
  s.least.compute_root().align_storage(label, tile_labels);
  s.least.update()
      .split(label, tile, label, tile_labels, TailStrategy::RoundUp)
      .reorder(label, row, s.slots, tile)
      .unroll(label);
  s.candidate.compute_at(s.least, row).unroll(label);
  if (s.sums.lanes > 1) s.sums.partial.unroll(label);
  schedule(s.sums, LoopLevel(s.least, row), label);
  s.summary.compute_root();
  probabilities.vectorize(label, std::min(lanes, 4), TailStrategy::GuardWithIf);
}

/// A run of bytes is covered by the widest moves that fit in it, the last of which overlaps the one before.
inline void schedule_gather(Func out, const Expr& run) {
  for (const int width : {32, 8, 4})
    out.specialize(run >= width).vectorize(byte_index, width, TailStrategy::ShiftInwards);
}

}  // namespace nearkit::cpu
