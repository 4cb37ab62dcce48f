#pragma once

#include "algorithms/kl.h"
#include "schedules/cpu/common.h"

namespace nearkit::cpu {

/// With several lanes, they hold a row's columns. With one, they hold `tile` rows, of which there must be as many.
/// Dense rows of up to `unrolled` columns are then taken apart by shuffles, and others an element at a time.
struct KlTile {
  int tile, unrolled;
};

inline void schedule(algorithms::RowFold& s, const algorithms::RowPairs& in, const LoopLevel& level) {
  const Var& inner = in.lanes == 1 ? row : lane;
  s.shares.compute_at(level).bound(lane, 0, in.lanes).vectorize(inner);
  s.shares.update().reorder(lane, row, s.along).vectorize(inner);
  s.total.compute_at(level);
  if (in.lanes == 1) {
    s.total.vectorize(row).update().vectorize(row);
  } else {
    s.total.update().atomic().vectorize(s.across);
  }
}

/// Returns the level at which a row, or a tile of rows, is computed.
inline LoopLevel schedule(algorithms::KlSums& s, algorithms::RowPairs& in, Func out, const KlTile& shape) {
  const bool narrow = in.lanes == 1;
  const LoopLevel level(out, narrow ? tile : row);
  schedule(s.sums, in, level);
  s.sums.chain.compute_at(s.sums.shares, s.sums.along).vectorize(narrow ? row : lane);
  Stage links = s.sums.chain.update().reorder(lane, row, s.sums.links).vectorize(narrow ? row : lane);
  if (!narrow) {
    in.rest.compute_at(level).vectorize(lane).specialize(in.cols >= in.lanes);
    return level;
  }
  out.split(row, tile, row, shape.tile, TailStrategy::ShiftInwards).vectorize(row);
  if (shape.unrolled > 0) links.unroll(s.sums.links);
  for (int cols = 2; cols <= shape.unrolled; ++cols) {
    out.specialize(in.cols == cols && in.first.dim(1).stride() == cols && in.second.dim(1).stride() == cols);
  }
  return level;
}

inline void schedule(algorithms::Normalizers& s, algorithms::RowPairs& in, const Func& out, const KlTile& shape) {
  schedule(s.tops, in, schedule(static_cast<algorithms::KlSums&>(s), in, out, shape));
}

inline void schedule_kl_gradient(Func gradient, const Expr& pulls, int lanes) {
  gradient.vectorize(col, lanes, TailStrategy::GuardWithIf).specialize(pulls);
}

}  // namespace nearkit::cpu
