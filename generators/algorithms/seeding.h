// One round of k-means++.
#pragma once

#include "algorithms/distances.h"

namespace nearkit::algorithms {

/// Center 0 is the newest seed and the others are candidates for the next. closest(row), the distance to the
/// nearest seed, is updated in place. potential(center, block) is what a block of rows would weigh in the draw
/// if that center were a seed too: the sum of the integers nearest to distance * weight * scale.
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

  const Expr i = block * block_rows + s.rows, magic = power_of_two(52);
  const Expr rounded = strict_float(min(s.closest(i), to_candidates(i, center + 1)) * weights(i) * scale + magic);
  s.potential(center, block) += reinterpret<int64_t>(rounded) - reinterpret<int64_t>(magic);
  return s;
}

/// distance(row, center) for narrow rows.
struct NarrowDistances {
  Func distance{"distance"};
  RDom cols;
};

/// The rows come `transposed`, or else row after row, and then past their end the last one repeats.
inline NarrowDistances narrow_distances(const ImageParam& rows, const ImageParam& centers, bool transposed) {
  NarrowDistances s{.cols = RDom(0, extent(centers))};
  const Expr x = transposed ? rows(row, s.cols) : rows(s.cols, min(row, extent(rows, 1) - 1));
  s.distance(row, center) = f64(0);
  s.distance(row, center) = strict_float(s.distance(row, center) + squared_difference(x, centers(s.cols, center)));
  return s;
}

}  // namespace nearkit::algorithms
