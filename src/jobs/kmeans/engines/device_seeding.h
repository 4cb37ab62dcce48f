#pragma once

#include "jobs/kmeans/seeding/seeding.h"
#include "search/pairs/dataset.h"

namespace nearkit::detail {

/// As kmeans_plusplus, but the rounds and their draws run on the device, and the seeds stay there. The dataset was
/// planned for this footprint, and for as many centers as most_drawn().
DeviceArray seeds_on_device(Shard& shard, DeviceDataset& data, const SeedingOptions& options, SeedingState from);
Footprint seeding_footprint(int64_t cols, int64_t k, int candidates);

}  // namespace nearkit::detail
