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
  Weights weights{};
  Range range{};                     // Of the points.
  double coordinate_bound = 0;       // No coordinate of a point or a center is larger in magnitude.
  int64_t total_rows = raw.count();  // With repeats counted.
  const int32_t* times = nullptr;    // How many of the caller's rows each row stands for. Null means one each.

  [[nodiscard]] int64_t rows() const { return raw.count(); }
  [[nodiscard]] int64_t cols() const { return raw.cols(); }

  /// The same data with other rows in place of its own, each standing for `repeats` of them.
  [[nodiscard]] Dataset collapsed(Target target, const MatrixView& distinct, const int32_t* repeats) const;
  /// `count` of its rows from `begin` on, with the range of them all.
  [[nodiscard]] Dataset part(Target target, int64_t begin, int64_t count) const;

  /// Takes in the range of further points.
  void include(const Range& more) {
    range.include(more);
    coordinate_bound = metric == Metric::cosine ? 1 : range.largest;
  }
};

/// The same data in `room`, where the kernels can read it in place. That takes dense_bytes().
Dataset dense_copy(Context& context, const Dataset& dataset, Storage<std::byte>& room);
inline int64_t dense_bytes(const Dataset& dataset) {
  return dataset.rows() * dataset.cols() * element_size(dataset.raw.type());
}

/// These throw unless it is a metric, and unless it is l2 or cosine.
void check_metric(Metric metric);
void check_center_metric(Metric metric);

/// Checks all of the data, and throws for the first fault.
Dataset make_dataset(Context& context, const MatrixView& data, Metric metric, const VectorView& weights);

/// The rows as they would be if they had passed their checks, were all zero and had no weights.
Dataset unchecked_dataset(Context& context, const MatrixView& data, Metric metric);

/// Checks all of the data as make_dataset does, for an argument of another name and for any metric. Rows on a
/// device come to the host.
Dataset named_dataset(Context& context, std::string_view name, const MatrixView& data, Metric metric,
                      const VectorView& weights = {});

/// The same for rows of a sound shape that the plain loops of convert.h will convert, so that a small program need not
/// link the kernels for that.
Dataset plain_dataset(Context& context, std::string_view name, const MatrixView& data, Metric metric);

/// Under l2, for rows and weights that were checked as part of a whole, or that a job made. They are still read once,
/// since their own range decides the limbs of their sums and the screens' frame.
Dataset valid_dataset(Context& context, const MatrixView& data, const VectorView& weights = {});

/// Checks centers that the caller gave, and extends the dataset's coordinate_bound to them. Returns them in float64.
Matrix<double> admit_centers(Context& context, std::string_view name, const MatrixView& given, Dataset& dataset);

/// The centers divided by their lengths.
Matrix<double> unit_centers(Target target, const Matrix<double>& centers);

inline Array as_array(const Matrix<double>& matrix) {
  return Array::matrix(matrix.values.data(), matrix.rows, matrix.cols);
}

}  // namespace nearkit::detail
