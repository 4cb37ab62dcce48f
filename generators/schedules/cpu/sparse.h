// A panel of centers lies in the lanes, and its sums stay in registers while a row's entries pass by.
#pragma once

#include "algorithms/sparse.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

/// The outputs have a whole number of tiles, whose rows lie in the lanes while their bounds are compared.
inline void schedule(algorithms::SparseBounds& s, int panel_size, int tile_rows, const Target& target) {
  const int lanes = vector_lanes(target, Float(32));
  s.lower.split(center, panel, center, panel_size, TailStrategy::RoundUp).vectorize(center, lanes).unroll(center);
  s.dot.compute_at(s.lower, panel).vectorize(center, lanes).unroll(center);
  s.dot.update().reorder(center, s.entries).vectorize(center, lanes).unroll(center);
  s.nearest.split(row, tile, row, tile_rows, TailStrategy::RoundUp).vectorize(row);
  s.top.compute_at(s.nearest, tile).vectorize(row).update().reorder(row, s.centers).vectorize(row);
}

}  // namespace nearkit::cpu
