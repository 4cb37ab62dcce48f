// Rows in the units of a model that has means and scales. A fit and its predictions share this, so their labels agree.
#pragma once

#include "data/checks.h"
#include "data/convert.h"
#include "nearkit/models.h"

namespace nearkit::detail {

/// Writes all the rows to `out`, one after another. `name` is what errors call them.
inline void standardize(std::string_view name, const MatrixView& rows, const KMeansModel& model, double* out) {
  check_integers(name, rows, 0, rows.rows());
  convert_rows(rows, 0, rows.rows(), ElementType::float64, out);
  for (int64_t row = 0; row < rows.rows(); ++row) {
    for (int64_t col = 0; col < rows.cols(); ++col, ++out) *out = (*out - model.means[col]) / model.scales[col];
  }
}

}  // namespace nearkit::detail
