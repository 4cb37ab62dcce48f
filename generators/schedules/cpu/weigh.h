// Queries lie in the lanes. The powers 1 and 2 have code of their own, as they need no logarithm.
#pragma once

#include "algorithms/weigh.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

inline void specialize_powers(Stage stage, const Expr& power) {
  stage.specialize(power == 1);
  stage.specialize(power == 2);
}

inline void schedule(algorithms::WeightedMeans& s, Func out, int tile_rows) {
  out.split(row, tile, row, tile_rows, TailStrategy::RoundUp).reorder(row, col, tile).vectorize(row);
  s.sums.compute_at(out, col).vectorize(row);
  specialize_powers(s.sums.update().reorder(row, s.slots).vectorize(row), s.power);
}

inline void schedule(algorithms::WeightedVotes& s, Func out, int tile_rows) {
  out.split(row, tile, row, tile_rows, TailStrategy::RoundUp).vectorize(row);
  s.ballots.compute_at(out, tile).hoist_storage_root().bound_storage(row, tile_rows);
  specialize_powers(s.ballots.vectorize(row, tile_rows), s.power);
  s.lead.compute_at(out, tile).vectorize(row).update().reorder(row, s.slots).vectorize(row);
  s.total.compute_at(s.lead, s.slots).vectorize(row).update().reorder(row, s.voters).vectorize(row);
}

}  // namespace nearkit::cpu
