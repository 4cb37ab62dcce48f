// The float64 distances of algorithms/distances.h, between all rows and all centers.
#pragma once

#include "algorithms/distances.h"

namespace nearkit::algorithms {

/// Centers are transposed in panels, as centers(lane, col, panel). Past the last row, that row stands in.
struct MatrixInputs {
  ImageParam rows, centers;
  int lanes, panel_size;
};

/// distance(center, row). The sums are over (center in its panel, panel, row).
struct DistanceMatrix {
  Func total{"total"}, distance{"distance"};
  OrderedSums sums;
  int panel_size = 0;

  [[nodiscard]] Expr sum() const { return total(center % panel_size, center / panel_size, row); }
};

inline DistanceMatrix matrix_sums(const MatrixInputs& in, Expr (*term)(const Expr&, const Expr&)) {
  DistanceMatrix s;
  const auto column = [&](const Expr& j) {
    return std::vector{term(in.rows(j, min(row, extent(in.rows, 1) - 1)), in.centers(center, j, panel))};
  };
  s.sums = ordered_sums(column, extent(in.rows), in.lanes, {center, panel, row});
  s.total(center, panel, row) = s.sums.totals[0];
  s.panel_size = in.panel_size;
  return s;
}

inline DistanceMatrix difference_matrix(const MatrixInputs& in) {
  DistanceMatrix s = matrix_sums(in, squared_difference);
  s.distance(center, row) = s.sum();
  return s;
}

/// The dot products or, with `cosine`, the distances that they give. norms(i, 0) is a square, and norms(i, 1) its root.
inline DistanceMatrix product_matrix(const MatrixInputs& in, const Expr& cosine, const ImageParam& row_norms,
                                     const ImageParam& center_norms) {
  DistanceMatrix s = matrix_sums(in, [](const Expr& x, const Expr& c) { return x * c; });
  const Norm x{row_norms(row, 0), row_norms(row, 1)}, c{center_norms(center, 0), center_norms(center, 1)};
  s.distance(center, row) = select(cosine, cosine_distance(s.sum(), x, c), s.sum());
  return s;
}

}  // namespace nearkit::algorithms
