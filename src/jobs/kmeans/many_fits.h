// For jobs that are made of many small fits.
#pragma once

#include "data/dataset.h"

namespace nearkit::detail {

/// No less than kmeans() will insist on, for some rows of this data on so many threads. A part of the data has no more
/// digits than the whole, and its weights may cost its sums two more limbs.
int64_t least_fit_bytes(const Dataset& whole, int64_t rows, int64_t k, int64_t threads);

/// Calls fit(i, worker) on one thread for each i below `count`, in that order. Progress counts on from `before`.
void fit_side_by_side(Context& context, int64_t count, const Progress& before,
                      const std::function<void(int64_t i, int worker)>& fit);

}  // namespace nearkit::detail
