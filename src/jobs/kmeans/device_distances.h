// What a fit takes from each row's float64 distance to its center, with rows and labels on the device.
#pragma once

#include "data/memory.h"
#include "jobs/kmeans/farthest.h"
#include "search/device_dataset.h"
#include "sums/score.h"

namespace nearkit::detail {

inline Footprint distances_footprint(int64_t cols, int64_t k) {
  // A score's kernel holds its limbs for each thread of two blocks, and for one more thread for every 64 rows.
  constexpr int64_t kLimbBytes = 67 * kBytes<int64_t>;
  constexpr Footprint kScore{.scratch = ceil_div(kLimbBytes, 64), .fixed = (2 * 128 + 2) * kLimbBytes};
  return Footprint{.scratch = kBytes<double, double, int32_t>, .fixed = center_bytes(1, k, cols)} + kScore +
         FoundRows::kFootprint;
}

/// As Partition::inertia.
ExactSum device_inertia(DeviceDataset& data, const Matrix<double>& centers, ChunkedState<int32_t>& labels);

/// As Partition::farthest. The device's distances only rule rows out, and the host ranks the rest.
FarRows device_farthest(DeviceDataset& data, const Matrix<double>& centers, ChunkedState<int32_t>& labels,
                        int64_t count);

}  // namespace nearkit::detail
