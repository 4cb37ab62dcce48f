// The rounds of k-means++ on a device. It takes every distance of narrow rows, and screens wide ones a pool at a time.
#pragma once

#include "jobs/kmeans/seed_rounds.h"
#include "search/device_dataset.h"

namespace nearkit::detail {

Footprint rounds_footprint(int64_t cols);

/// The size of the sampler's blocks for these rounds.
int rounds_block_rows(const DeviceDataset& data);

std::unique_ptr<SeedRounds> device_rounds(DeviceDataset& data, D2Sampler& sampler);

}  // namespace nearkit::detail
