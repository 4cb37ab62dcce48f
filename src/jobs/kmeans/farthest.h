// The rows that empty clusters move to.
#pragma once

#include "data/dataset.h"

namespace nearkit::detail {

/// A row counts as lying off its center beyond this. The cosine formula can put a row so far from a center in its very
/// direction.
inline double on_center_distance(const Dataset& dataset) {
  return dataset.metric == Metric::cosine ? static_cast<double>(dataset.cols() + 8) * 0x1p-52 : 0;
}

/// Distinct points and their distances: the farthest first, and the earlier row on a tie.
struct FarRows {
  std::vector<double> distances;
  Matrix<double> points;

  /// Keeps the first `count` of these and of some whose rows all come later.
  void merge(const FarRows& later, int64_t count);
};

/// As Partition::farthest, for rows in host memory.
FarRows farthest_rows(Context& context, const Dataset& dataset, const Matrix<double>& centers, const int32_t* labels,
                      int64_t count);

}  // namespace nearkit::detail
