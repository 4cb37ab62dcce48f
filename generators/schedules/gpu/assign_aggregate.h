#pragma once

#include "algorithms/assign_aggregate.h"
#include "schedules/gpu/narrow.h"
#include "schedules/gpu/sums.h"

namespace nearkit::gpu {

/// A block sums one limb of one column over a stretch of rows, with a bin for each thread and center.
inline void schedule(algorithms::AssignAggregate& s, int tile_rows) {
  schedule(s.screen, s.nearest, tile_rows);
  schedule_bins_by_thread(s.counts, in_place(s.counts), s.rows, {});
  const Func bins = schedule_bins_by_thread(s.sums, in_place(s.sums), s.rows, {col, limb});
  s.digits.compute_at(bins, bin_steps);
}

}  // namespace nearkit::gpu
