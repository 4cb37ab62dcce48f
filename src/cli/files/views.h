// Plain ways to read a view of any type.
#pragma once

#include <vector>

#include "data/convert.h"

namespace nearkit::cli {

inline VectorView first_column(const MatrixView& view) {
  return {view.data(), view.type(), view.rows(), view.row_stride_bytes()};
}

inline Matrix<double> in_float64(const MatrixView& view) {
  Matrix<double> copy{view.rows(), view.cols(), std::vector<double>(view.rows() * view.cols())};
  detail::convert_rows(view, 0, view.rows(), ElementType::float64, copy.values.data());
  return copy;
}

/// Calls visit(row, column, the value in float64), row after row.
void for_each_value(const MatrixView& view, const auto& visit) {
  std::vector<double> values(view.cols());
  for (int64_t row = 0; row < view.rows(); ++row) {
    detail::convert_rows(view, row, 1, ElementType::float64, values.data());
    for (int64_t col = 0; col < view.cols(); ++col) visit(row, col, values[col]);
  }
}

}  // namespace nearkit::cli
