// The rounds of k-means++ with the rows, and each one's distance to the nearest seed, on the device.
#pragma once

#include "device/device_dataset.h"
#include "kmeans/seed_rounds.h"

namespace nearkit::detail {

/// The scratch is for the candidates' tickets in each block of 128 rows or more.
inline Footprint rounds_footprint(int64_t cols) {
  return {.kept = 8, .scratch = 2, .fixed = 8 * (kMaxCandidates + 1) * (cols + 1)};
}

/// The lottery's blocks are those of the chunks' plan.
std::unique_ptr<SeedRounds> device_rounds(DeviceDataset& data, Lottery& lottery);

}  // namespace nearkit::detail
