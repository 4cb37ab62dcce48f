// The kernels of float64 distances. Their variant is the order of the sum: narrow or wide.
#pragma once

#include "kernels/kernel.h"

namespace nearkit::detail::kernels {

/// Also the call of cosine_distances and dot_products.
struct PairDistances {
  static constexpr auto& kRows = table::squared_distances;
  In<RowType, 2> rows;
  In<int32_t, 1> row_index;
  In<double, 2> centers;
  In<int32_t, 1> center_index;
  Out<double, 1> distances;
};

struct UnitRows {
  static constexpr auto& kRows = table::unit_rows;
  In<RowType, 2> rows;
  Out<double, 2> unit;
  Out<double, 1> lengths;
};

/// For dense rows of up to kMostBoxCols columns. Every tile has to lie within them.
struct NearestListed {
  static constexpr auto& kRows = table::nearest_listed;
  In<RowType, 2> rows;
  In<int32_t, 2> tiles;  // The first row, the first candidate and the number of candidates.
  In<int32_t, 1> candidates;
  In<double, 2> centers;
  Out<int32_t, 2> labels;  // (row of the tile, tile)
  Out<double, 2> distances;
};

/// The centers come from pack_float64_panels.
struct DifferenceMatrix {
  static constexpr auto& kRows = table::difference_matrix;
  In<double, 2> rows;
  In<double, 3> centers;
  Out<double, 2> distances;
};

struct ProductMatrix {
  static constexpr auto& kRows = table::product_matrix;
  In<double, 2> rows;
  In<double, 3> centers;
  Scalar<int32_t> cosine;
  In<double, 2> row_norms, center_norms;  // The sums of squares, and then their roots.
  Out<double, 2> distances;
};

/// For rows of up to kMostBoxCols columns, dense or column by column. Whole tiles are read from the first three arrays,
/// but what lies behind a tile's own rows is only passed on to `nearer`.
struct TileSavings {
  static constexpr auto& kRows = table::tile_savings;
  In<RowType, 2> rows;
  In<double, 1> closest, weights;  // One weight stands for all.
  In<int32_t, 2> tiles;            // The first row, and the number of rows.
  In<double, 1> point;
  Scalar<double> scale;
  Out<double, 2> nearer;  // (row of the tile, tile)
  Out<int64_t, 0> saved;
};

/// Takes up to 2,048 rows, in whole words.
struct MarkGains {
  static constexpr auto& kRows = table::mark_gains;
  static constexpr int kWordRows = 32;
  In<float, 2> lower;  // (row, center)
  In<double, 1> closest, weights;
  Scalar<double> frame_scale, scale;
  Out<uint32_t, 2> marks;  // (word, center)
  Out<float, 1> saved;
};

struct LabelProbabilities {
  static constexpr auto& kRows = table::label_probabilities;
  In<double, 2> rows, centers;
  In<int32_t, 3> candidates;  // (slot, label, row)
  Out<double, 2> probabilities;
  Out<int32_t, 1> best;
};

}  // namespace nearkit::detail::kernels
