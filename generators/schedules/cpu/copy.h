// Copies that may transpose. `staged` holds the values, and `out` is a copy of it. A block that is loaded along one
// dimension and stored along the other passes through shuffles, and never through memory.
#pragma once

#include "schedules/cpu/butterfly.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

/// out(row, col) has whole blocks of rows. If `staged` is read along its rows, it has whole blocks of columns too.
inline void schedule_gathered_columns(Func staged, Func out, bool along_rows) {
  if (!along_rows) {
    out.split(row, tile, row, kSide, TailStrategy::RoundUp).reorder(row, col, tile).unroll(row);
    return;
  }
  out.tile(row, col, outer, tile, row, col, kSide, kSide, TailStrategy::RoundUp).reorder(row, col, tile, outer);
  out.vectorize(row).unroll(col);
  staged.compute_at(out, tile).reorder_storage(row, col).vectorize(col).unroll(row);
}

/// out(col, row) is dense, and `rows` has any strides.
inline void schedule_converted_rows(Func staged, Func out, const ImageParam& rows, const Expr& listed,
                                    const Target& target) {
  const int lanes = vector_lanes(target, out.type());
  const OutputImageParam buffer = out.output_buffer();
  const Expr cols = extent(buffer), dense = rows.dim(0).stride() == 1;
  const Expr transposed = !listed && rows.dim(1).stride() == 1 && cols >= kSide && extent(buffer, 1) >= kSide;
  staged.compute_at(out, tile);

  out.specialize(transposed)
      .tile(col, row, outer, tile, col, row, kSide, kSide, TailStrategy::ShiftInwards)
      .reorder(col, row, tile, outer)
      .vectorize(col)
      .unroll(row);
  staged.specialize(transposed).vectorize(row, kSide, TailStrategy::RoundUp).unroll(col, kSide, TailStrategy::RoundUp);

  out.specialize(dense && cols >= lanes).split(col, tile, col, lanes, TailStrategy::ShiftInwards).vectorize(col);
  staged.specialize(dense && cols >= lanes).vectorize(col, lanes, TailStrategy::RoundUp);

  // Every other column is the commonest stride, and takes whole loads and a shuffle.
  const Expr alternate = rows.dim(0).stride() == 2 && cols >= lanes;
  out.specialize(alternate).split(col, tile, col, lanes, TailStrategy::ShiftInwards).vectorize(col);
  staged.specialize(alternate).vectorize(col, lanes, TailStrategy::RoundUp);

  // A few columns at a time, so that picks from a column-major view are read in few streams.
  out.specialize(cols >= kSide)
      .split(col, outer, col, kSide, TailStrategy::ShiftInwards)
      .split(row, tile, row, 1)
      .reorder(col, row, tile, outer)
      .vectorize(col);
  staged.specialize(cols >= kSide).vectorize(col, kSide, TailStrategy::RoundUp);

  out.split(row, tile, row, 1).reorder(row, tile, col);
}

}  // namespace nearkit::cpu
