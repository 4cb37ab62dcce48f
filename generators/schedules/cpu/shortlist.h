// A tile's rows lie in the lanes, and stay in registers while its centers pass by.
#pragma once

#include "algorithms/shortlist.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

inline void schedule(algorithms::NearestListed& s, Func out, const algorithms::ShortlistInputs& in,
                     const Target& target) {
  const int lanes = vector_lanes(target, Float(64));
  out.vectorize(lane);
  // A known width turns the strided loads into shuffles.
  for (int cols = 1; cols <= in.most_cols; ++cols)
    out.specialize(extent(in.rows) == cols && in.rows.dim(1).stride() == cols);
  out.specialize_fail("the rows are not dense, or have too many columns");
  s.values.compute_at(out, block).vectorize(lane);
  s.best.compute_at(out, block).vectorize(lane, lanes).unroll(lane);
  s.best.update().reorder(lane, s.listed).vectorize(lane, lanes).unroll(lane);
}

}  // namespace nearkit::cpu
