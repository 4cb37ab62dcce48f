// Checked rows, with their metric and weights.
#pragma once

#include <string_view>

#include "data/weights.h"
#include "nearkit/assign.h"

namespace nearkit::detail {

struct Dataset {
  Metric metric;
  Rows raw;     // What the exact distance is taken on.
  Rows points;  // What the screens and the sums see: `raw`, or its unit vectors under cosine.
  Weights weights;
  Range range;           // Of the points.
  double reach;          // No coordinate of a point or a center is larger in magnitude.
  int64_t total_rows;    // With repeats counted.
  const int32_t* times;  // How many of the caller's rows each row stands for. Null means one each.

  [[nodiscard]] int64_t rows() const { return raw.count(); }
  [[nodiscard]] int64_t cols() const { return raw.cols(); }

  /// The same data with other rows in place of its own, each standing for `repeats` of them.
  [[nodiscard]] Dataset collapsed(Target target, const MatrixView& distinct, const int32_t* repeats) const;
};

/// Checks all of the data, and throws for the first fault.
Dataset make_dataset(Context& context, const MatrixView& data, Metric metric, const VectorView& weights);

/// The same for an argument of another name, and for any metric.
Dataset named_dataset(Context& context, std::string_view name, const MatrixView& data, Metric metric,
                      const VectorView& weights = {});

/// Checks centers that the caller gave, and extends the dataset's reach to them. Returns them in float64.
Matrix<double> admit_centers(Context& context, std::string_view name, const MatrixView& centers, Dataset& dataset);

/// What the threads' tiles take while they work on so many rows.
int64_t scratch_bytes(const Context& context, int64_t rows, int64_t cols);

/// Counts what a job must have, and caps the rest at half the input's size, 64 bytes a row and 32 MB. That leaves
/// room within the promised 64 MB for what is not counted.
void claim_memory(Context& context, const Dataset& dataset, int64_t row_bytes, int64_t center_bytes);

/// The centers divided by their lengths.
Matrix<double> unit_centers(Target target, const Matrix<double>& centers);

inline Array as_array(const Matrix<double>& matrix) {
  return Array::matrix(matrix.values.data(), matrix.rows, matrix.cols);
}

}  // namespace nearkit::detail
