// The float64 distances of sparse rows, beyond what Distances offers.
#pragma once

#include "data/sparse/sparse_rows.h"

namespace nearkit::detail {

/// Fewer rows do not repay what CenterLeaps prepares for a center.
constexpr int64_t kLeastLeapingRows = 16;

/// Whether an l2 distance to a center that is not sparse costs less by the rows' entries than by all their columns.
inline bool is_thin(const Rows& rows) {
  return rows.sparse() != nullptr && rows.cols() > 64 * (rows.stored_cols() + 4);
}

/// out[i] is the distance from row begin + picks[i] to one of the `others`. Both datasets are sparse.
void distances_to_row(const Dataset& dataset, int64_t begin, Indices picks, const Dataset& others, int64_t other,
                      double* out, RowScratch& scratch);

/// Gives each row its distance to the center of its label. Many rows of one center are taken together.
void distances_by_center(Context& context, const Dataset& dataset, const Matrix<double>& centers, const int32_t* labels,
                         double* out);

}  // namespace nearkit::detail
