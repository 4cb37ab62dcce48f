// The engine for one column. Once that is sorted, the rows that a point can win are a stretch.
#pragma once

#include "jobs/kmeans/engines/engine.h"

namespace nearkit::detail {

/// Beyond this many rows, boxes on all the threads do as well.
constexpr int64_t kMostSortedRows = 1 << 16;

/// It works on one thread. Null unless the data is one dense column under l2, and there is memory to spare.
std::unique_ptr<Engine> sorted_engine(Context& context, const Dataset& dataset, int64_t k);

}  // namespace nearkit::detail
