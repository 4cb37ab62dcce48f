// The rounds of k-means++ with the rows, and each one's distance to the nearest seed, on the device.
#pragma once

#include "data/memory.h"
#include "jobs/kmeans/seed_rounds.h"
#include "search/device_dataset.h"

namespace nearkit::detail {

/// The scratch is for the candidates' totals in each block of 128 rows or more.
inline Footprint rounds_footprint(int64_t cols) {
  constexpr int64_t kTotalsOfRow = 2;
  return {.kept = kBytes<double>, .scratch = kTotalsOfRow, .fixed = center_bytes(1, kMaxCandidates + 1, cols + 1)};
}

/// The sampler's blocks are those of the chunks' plan.
std::unique_ptr<SeedRounds> device_rounds(DeviceDataset& data, D2Sampler& sampler);

}  // namespace nearkit::detail
