// What a fit takes from each row's float64 distance to its center, with rows and labels on the device.
#pragma once

#include "data/memory.h"
#include "jobs/kmeans/farthest.h"
#include "search/device_dataset.h"
#include "sums/score.h"

namespace nearkit::detail {

inline Footprint distances_footprint(int64_t cols, int64_t k) {
  constexpr int64_t kExactSum = 2048;
  return {.scratch = kBytes<double, double, int32_t>, .fixed = center_bytes(1, k, cols) + kExactSum};
}

/// As Partition::inertia.
ExactSum device_inertia(DeviceDataset& data, const Matrix<double>& centers, ChunkedState<int32_t>& labels);

/// As Partition::farthest. The device's distances only rule rows out, and the host ranks the rest.
FarRows device_farthest(DeviceDataset& data, const Matrix<double>& centers, ChunkedState<int32_t>& labels,
                        int64_t count);

}  // namespace nearkit::detail
