// Centers lie in the lanes and rows are broadcast. The partial sums of a tile are formed one after another.
#pragma once

#include "algorithms/matrix.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

inline void schedule(algorithms::DistanceMatrix& s, Func out, int tile_rows, const Target& target) {
  const int lanes = vector_lanes(target, Float(64));
  out.split(center, outer, center, s.panel_size, TailStrategy::GuardWithIf)
      .split(row, tile, row, tile_rows, TailStrategy::GuardWithIf)
      .reorder(center, row, tile, outer)
      .vectorize(center, lanes);
  s.total.compute_at(out, tile).bound(center, 0, s.panel_size).bound_extent(panel, 1).bound_extent(row, tile_rows);
  s.total.vectorize(center, lanes);

  Func partial = s.sums.partial, whole = s.sums.whole;
  partial.compute_at(out, tile).bound(lane, 0, s.sums.lanes).reorder_storage(center, row, lane, panel);
  whole.compute_at(partial, lane).reorder_storage(center, row, lane, panel);
  for (Stage stage : {Stage(partial), Stage(whole)}) stage.reorder(center, row, lane, panel);
  whole.update().reorder(center, row, s.sums.steps, lane, panel);
  for (Stage stage : {Stage(partial), Stage(whole), whole.update()}) {
    stage.vectorize(center, lanes).unroll(center).unroll(row);
  }
}

}  // namespace nearkit::cpu
