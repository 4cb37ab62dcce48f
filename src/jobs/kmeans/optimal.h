// The best start for one column.
#pragma once

#include "data/dataset.h"

namespace nearkit::detail {

/// The most that optimal_centers() allocates beyond kSeedingRowBytes for each row.
int64_t optimal_bytes(int64_t rows, int64_t k);

/// The means, in rising order, of the k clusters with the least weighted error. Where there are fewer than k distinct
/// values with weight, the rest repeat the first.
Matrix<double> optimal_centers(Context& context, const Dataset& dataset, int64_t k);

}  // namespace nearkit::detail
