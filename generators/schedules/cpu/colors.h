// Colours lie in the lanes, and palette entries are broadcast.
#pragma once

#include "algorithms/colors.h"
#include "algorithms/diffusion.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

inline void schedule(algorithms::ColorPoints& s, const Target& target) {
  const int lanes = vector_lanes(target, Float(32));
  s.points.split(row, tile, row, lanes, TailStrategy::GuardWithIf).reorder(row, col, tile).vectorize(row);
  s.coordinates.compute_at(s.points, tile).bound_storage(row, lanes).vectorize(row, lanes, TailStrategy::GuardWithIf);
}

inline void schedule(algorithms::NearestColor& s, Func out, int tile_rows, const Target& target) {
  const int lanes = vector_lanes(target, Float(64));
  out.split(row, tile, row, tile_rows, TailStrategy::RoundUp).vectorize(row, lanes).unroll(row);
  s.wide.compute_at(out, tile).vectorize(row, lanes).unroll(row).unroll(col);
  s.best.compute_at(out, tile).vectorize(row, lanes).unroll(row);
  s.best.update().reorder(row, s.candidates).vectorize(row, lanes).unroll(row).specialize(s.opaque);
}

inline void schedule(algorithms::ColorSums& s) { s.sums.update().reorder(col, s.rows).unroll(col); }

inline void schedule(algorithms::Diffusion& s, Func out, int tile_rows, const Target& target) {
  const int lanes = vector_lanes(target, Int(32));
  out.split(row, tile, row, tile_rows, TailStrategy::RoundUp).vectorize(row, lanes);
  s.wanted.compute_at(out, tile).vectorize(row, lanes);
  s.paired.compute_at(out, tile).bound(lane, 0, 2).unroll(lane).vectorize(row, lanes).unroll(row).unroll(col);
  s.best.compute_at(out, tile).vectorize(row, lanes).unroll(row);
  s.best.update().reorder(row, s.panels).vectorize(row, lanes).unroll(row);
  s.in_panel.compute_at(s.best, s.panels).vectorize(row, lanes).unroll(row);
  s.in_panel.update().reorder(row, s.entries).vectorize(row, lanes).unroll(row).unroll(s.entries, 4);
  s.score.compute_at(s.in_panel, row).vectorize(row);
  s.score.update().reorder(s.cols.x, row, s.cols.y).atomic().vectorize(s.cols.x).vectorize(row).unroll(s.cols.y);
}

}  // namespace nearkit::cpu
