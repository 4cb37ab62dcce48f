// One round of k-means++.
#pragma once

#include "algorithms/distances.h"

namespace nearkit::algorithms {

/// The integer nearest to distance * weight * scale.
inline Expr sampling_weight(const Expr& distance, const Expr& weight, const Expr& scale) {
  const Expr magic = power_of_two(52);
  return reinterpret<int64_t>(strict_float(distance * weight * scale + magic)) - reinterpret<int64_t>(magic);
}

/// Center 0 is the newest seed and the others are candidates for the next. closest(row), the distance to the
/// nearest seed, is updated in place. potential(center, block) is what a block of rows would weigh in the draw
/// if that center were a seed too: the sum of their sampling weights.
struct SeedUpdate {
  Func closest{"closest"}, potential{"potential"};
  RDom rows;
};

/// Both Funcs give the exact distance(row, center). They are two so that a schedule can place them apart.
inline SeedUpdate seed_update(const Func& to_seed, const Func& to_candidates, const ImageParam& weights,
                              const Expr& scale, const Expr& block_rows) {
  SeedUpdate s{.rows = RDom(0, block_rows)};
  s.closest(row) = undef<double>();
  s.closest(row) = min(s.closest(row), to_seed(row, 0));

  const Expr i = block * block_rows + s.rows;
  s.potential(center, block) += sampling_weight(min(s.closest(i), to_candidates(i, center + 1)), weights(i), scale);
  return s;
}

/// distance(row, center) for narrow rows.
struct NarrowDistances {
  Func distance{"distance"};
  RDom cols;
};

/// The rows come transposed.
inline NarrowDistances narrow_distances(const ImageParam& rows, const ImageParam& centers) {
  NarrowDistances s{.cols = RDom(0, extent(centers))};
  const Expr x = rows(row, s.cols);
  s.distance(row, center) = f64(0);
  s.distance(row, center) = strict_float(s.distance(row, center) + squared_difference(x, centers(s.cols, center)));
  return s;
}

}  // namespace nearkit::algorithms
