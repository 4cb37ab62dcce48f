// Rows lie in the lanes and centers are broadcast. A tile is transposed once, and then meets all the centers.
#pragma once

#include "algorithms/argmin.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

/// The first dimension of `out` runs over the rows, which are read in whole tiles.
inline void schedule(algorithms::Argmin& s, Func out, const Target& target) {
  const int lanes = vector_lanes(target, s.squares.type()), tile_rows = 4 * lanes;
  const Var x = s.best.args()[0], out_x = out.args()[0];
  out.split(out_x, tile, out_x, tile_rows, TailStrategy::GuardWithIf).vectorize(out_x, lanes);
  s.values.compute_at(out, tile).bound_extent(x, tile_rows).reorder_storage(x, s.col).store_in(MemoryType::Stack);
  s.values.vectorize(x, lanes);
  s.best.compute_at(out, tile).bound_extent(x, tile_rows).vectorize(x, lanes).unroll(x);
  s.best.update().reorder(x, s.centers).vectorize(x, lanes).unroll(x);
  s.squares.compute_at(s.best, s.centers).vectorize(x, lanes).unroll(x);
  s.squares.update().reorder(x, s.cols).vectorize(x, lanes).unroll(x);
}

inline void schedule(algorithms::ByteArgmin& s, Func out, const ImageParam& rows, const Target& target) {
  const int lanes = vector_lanes(target, Int(32)), tile_rows = 4 * lanes;
  const RVar group("group"), entry("entry");
  out.split(row, tile, row, tile_rows, TailStrategy::GuardWithIf).vectorize(row, lanes);
  // Pixels stay in registers, and are transposed with byte shuffles, which plain x86-64 lacks.
  if (target.arch != Target::X86 || target.has_feature(Target::SSE41)) {
    for (const int cols : {3, 4}) out.specialize(extent(rows) == cols && rows.dim(1).stride() == cols);
  }

  s.weights.compute_at(out, Var::outermost()).store_in(MemoryType::Stack);
  s.center_key.compute_at(out, Var::outermost()).store_in(MemoryType::Stack);
  s.paired.compute_at(out, tile).bound(lane, 0, 2).bound_extent(row, tile_rows).store_in(MemoryType::Stack);
  s.paired.unroll(lane).vectorize(row).unroll(col, 2, TailStrategy::GuardWithIf);
  s.row_norm.compute_at(out, tile).bound_extent(row, tile_rows).vectorize(row);
  s.row_norm.update().reorder(s.cols.x, row, s.cols.y).atomic().vectorize(s.cols.x).vectorize(row);

  s.best.compute_at(out, tile).bound_extent(row, tile_rows).vectorize(row, lanes).unroll(row);
  s.best.update().reorder(row, s.panels).vectorize(row, lanes).unroll(row);
  s.in_panel.compute_at(s.best, s.panels).vectorize(row, lanes).unroll(row);
  s.in_panel.update().split(s.entries, group, entry, 2).reorder(row, entry, group);
  s.in_panel.update().vectorize(row, lanes).unroll(row).unroll(entry);
  s.key.compute_at(s.in_panel, group).vectorize(row, lanes).unroll(row).unroll(center);
  s.key.update().reorder(s.cols.x, row, center, s.cols.y).atomic().vectorize(s.cols.x);
  s.key.update().vectorize(row, lanes).unroll(row).unroll(center).unroll(s.cols.y, 2, TailStrategy::GuardWithIf);
}

/// For too few rows to fill the lanes, the columns lie there. That reorders the sum, so it is not for float64.
inline void schedule_across_columns(algorithms::Argmin& s, const Func& out, const Expr& few, const Target& target) {
  Func(out).specialize(few).split(row, tile, row, 1);
  s.best.compute_at(out, tile);
  s.squares.compute_at(s.best, s.centers);
  reduce_in_lanes(s.squares, s.cols, 2 * vector_lanes(target, Float(32))).compute_at(s.best, s.centers);
}

/// Defines and schedules out(row) = {label, distance} on plain buffers. `any_width` adds a way for a few wide rows.
inline void define_argmin(const Func& out, const ImageParam& rows, ImageParam centers, const Target& target,
                          bool any_width = false) {
  centers.dim(0).set_extent(extent(rows));
  const auto define = [&](const Expr& label, const Expr& distance) {
    if (!any_width || centers.type() == Float(64)) {
      out(row) = {label, distance};
      return;
    }
    const int lanes = vector_lanes(target, Float(32));
    const Expr few = extent(rows, 1) <= lanes && extent(rows) >= 4 * lanes;
    algorithms::Argmin s = algorithms::argmin(rows, centers, extent(rows), extent(centers, 1), {row});
    out(row) = {select(few, s.label(row), label), select(few, s.distance(row), distance)};
    schedule_across_columns(s, out, few, target);
  };
  const Func padded = algorithms::repeating_last_row(rows);
  // Halide 21 crashes on the paired products for RISC-V.
  if (centers.type() == UInt(8) && target.arch != Target::RISCV) {
    algorithms::ByteArgmin s = algorithms::byte_argmin(padded, centers, extent(rows), extent(centers, 1));
    define(s.label(row), s.distance(row));
    schedule(s, out, rows, target);
  } else {
    algorithms::Argmin s = algorithms::argmin(padded, centers, extent(rows), extent(centers, 1), {row});
    define(s.label(row), s.distance(row));
    schedule(s, out, target);
  }
}

}  // namespace nearkit::cpu
