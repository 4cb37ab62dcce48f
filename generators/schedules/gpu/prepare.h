#pragma once

#include "algorithms/prepare.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

/// A thread for each row. The stores are coalesced, and the loads use up their cache lines in the next few steps.
inline void schedule_columns(Func columns) { spread(columns.reorder(col, row), row); }

inline void schedule(algorithms::CenteredRows& s, const Func& values, const Func& norms) {
  along_rows(values);
  reduce_rows(s.norm, s.cols, norms);
}

inline void schedule(algorithms::QuantizedRows& s, const Func& bytes, const Func& terms) {
  reduce_rows(s.largest, s.cols, s.step.compute_root());
  along_rows(bytes);
  reduce_rows(s.sums, s.cols, terms);
}

}  // namespace nearkit::gpu
