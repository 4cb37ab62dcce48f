// Lloyd's iterations with the centers on the device too. The host reads one small status in each, and a cluster's own
// numbers only for an anchor, an empty cluster or a checkpoint.
#pragma once

#include "jobs/kmeans/engines/device_clusters.h"
#include "jobs/kmeans/iterations.h"

namespace nearkit::detail {

/// The steps for each of the dataset's problems, from its state and its part of `centers`. The problems share their
/// passes, so all that have not finished have to make an iteration before any makes the next. Only a single problem may
/// have a state with scores, or ask for the complete state.
std::vector<std::unique_ptr<Iterations>> device_iterations(DeviceDataset& data, DeviceArray centers,
                                                           std::span<LloydState> states);

/// For so many problems, with their centers and their sums.
Footprint iterations_footprint(int64_t cols, int64_t k, int64_t limbs, int64_t problems = 1);

}  // namespace nearkit::detail
