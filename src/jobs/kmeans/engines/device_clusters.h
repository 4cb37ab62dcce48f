// The labels and the sums of a fit on a device, and the passes over its rows. Centers are float64 arrays there.
#pragma once

#include "jobs/kmeans/farthest.h"
#include "kernels/means.h"
#include "search/pairs/labeler.h"
#include "sums/device_sums.h"
#include "sums/score.h"

namespace nearkit::detail {

class DeviceClusters {
 public:
  /// Each of the dataset's problems has k clusters.
  DeviceClusters(DeviceDataset& data, int64_t k);

  static Footprint footprint(int64_t cols, int64_t k, int64_t limbs, int64_t problems);

  /// Gives each row its nearest center and updates the sums. `sum_up` then queues what follows from those, and leaves
  /// each problem's totals in the array that it is given. It is called again if a list was too short. Otherwise every
  /// pass but the first waits only once, for those totals.
  std::vector<kernels::LedgerTotals> relabel(const Array& centers,
                                             const std::function<void(const Array& totals)>& sum_up);
  /// The second half alone.
  std::vector<kernels::LedgerTotals> totals(const std::function<void(const Array& totals)>& sum_up);

  [[nodiscard]] DeviceSums& sums() { return sums_; }

  /// As in Partition.
  ExactSum inertia(const Array& centers);
  FarRows farthest(const Array& centers, int64_t count);
  [[nodiscard]] std::vector<int32_t> labels() const;

  /// Those of the first chunk, which holds all of a stack.
  [[nodiscard]] const DeviceArray& first_labels() const { return labels_[0]; }

  /// Shows each chunk's distances to its rows' centers, and returns the last chunk's.
  using Measured = std::function<void(const Block& chunk, const Array& distances)>;
  DeviceArray distances(const Array& centers, const Measured& visit = {});

 private:
  PairLabeler::Moved mover(const Block& chunk);

  DeviceDataset& data_;
  PairLabeler labeler_;
  DeviceSums sums_;
  std::vector<DeviceArray> labels_;
  DeviceArray status_;                     // The totals, and then each chunk's number of pairs.
  std::vector<int64_t> pairs_, expected_;  // For each chunk: as last downloaded, and the room to give it. 0 for a wait.
};

/// The farthest rows of a chunk, as Partition::farthest has them, from each row's distance to its center.
FarRows farthest_in_chunk(DeviceDataset& data, const Block& chunk, const Array& distances, int64_t count);
Footprint farthest_footprint(int64_t cols);

}  // namespace nearkit::detail
