#pragma once

#include "algorithms/prepare.h"
#include "schedules/cpu/butterfly.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

/// A row width known at compile time turns the strided loads into dense loads and shuffles.
inline void schedule_columns(Func centered, Func columns, const ImageParam& rows, int unrolled, const Target& target) {
  const int lanes = vector_lanes(target, columns.type());
  const OutputImageParam out = columns.output_buffer();
  centered.compute_at(columns, tile).reorder_storage(row, col);
  for (int cols = 1; cols <= unrolled; ++cols) {
    const Expr known = extent(out, 1) == cols && rows.dim(1).stride() == cols && extent(out, 0) >= lanes;
    columns.specialize(known)
        .split(row, tile, row, lanes, TailStrategy::ShiftInwards)
        .reorder(row, col, tile)
        .vectorize(row)
        .unroll(col);
    centered.specialize(known).vectorize(row, lanes, TailStrategy::RoundUp).unroll(col, cols, TailStrategy::RoundUp);
  }
  const Expr blocks = extent(out, 0) >= kSide && extent(out, 1) >= kSide;
  columns.specialize(blocks)
      .tile(row, col, outer, tile, row, col, kSide, kSide, TailStrategy::ShiftInwards)
      .reorder(row, col, tile, outer)
      .vectorize(row)
      .unroll(col);
  centered.specialize(blocks).vectorize(col, kSide, TailStrategy::RoundUp).unroll(row, kSide, TailStrategy::RoundUp);
  columns.split(row, tile, row, 1).reorder(row, tile, col);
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
