// A start for thousands of centers. It meets each row with about 2 sqrt(k) centers, where k-means++ would with k.
#pragma once

#include "data/dataset.h"
#include "data/random.h"

namespace nearkit::detail {

/// Fits sqrt(k) coarse centers to a quarter of the rows, and then to each of their cells a share of the k centers in
/// proportion to its rows. `candidates` is that of the fits' k-means++. It runs on the host.
Matrix<double> hierarchical_centers(Context& context, const Dataset& dataset, int64_t k, int candidates, Random random);

}  // namespace nearkit::detail
