#pragma once

#include "data/dataset.h"

namespace nearkit::detail {

/// As Partition::farthest, for rows in host memory.
Matrix<double> farthest_rows(Context& context, const Dataset& dataset, const Matrix<double>& centers,
                             const int32_t* labels, int64_t count);

}  // namespace nearkit::detail
