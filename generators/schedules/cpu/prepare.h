#pragma once

#include "algorithms/prepare.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

/// A row width known at compile time turns the strided loads into dense loads and shuffles.
inline void schedule_columns(Func columns, const ImageParam& rows, int unrolled, const Target& target) {
  const int lanes = vector_lanes(target, columns.type());
  const OutputImageParam out = columns.output_buffer();
  for (int cols = 1; cols <= unrolled; ++cols) {
    columns.specialize(extent(out, 1) == cols && rows.dim(1).stride() == cols && extent(out, 0) >= lanes)
        .split(row, tile, row, lanes, TailStrategy::ShiftInwards)
        .reorder(row, col, tile)
        .vectorize(row)
        .unroll(col);
  }
  columns.split(row, tile, row, lanes, TailStrategy::GuardWithIf).reorder(row, col, tile).vectorize(row);
}

inline void schedule(algorithms::CenteredRows& s, Func values, const Func& norms, const Target& target) {
  const int lanes = vector_lanes(target, Float(32));
  values.vectorize(col, lanes, TailStrategy::GuardWithIf);
  s.norm.compute_at(norms, row);
  reduce_in_lanes(s.norm, s.cols, lanes).compute_at(norms, row);
}

inline void schedule(algorithms::QuantizedRows& s, Func bytes, const Func& terms, const Target& target) {
  const int lanes = vector_lanes(target, Float(32));
  s.step.compute_root();
  s.largest.compute_at(s.step, row);
  reduce_in_lanes(s.largest, s.cols, lanes).compute_at(s.step, row);
  bytes.vectorize(col, 16);
  s.sums.compute_at(terms, row);
  reduce_in_lanes(s.sums, s.cols, lanes).compute_at(terms, row);
}

}  // namespace nearkit::cpu
