// Adds up on the device what rows bring to clusters and take from them. Only that change crosses the bus.
#pragma once

#include "data/device_lists.h"
#include "data/device_rows.h"
#include "sums/cluster_sums.h"

namespace nearkit::detail {

class DeviceSums {
 public:
  DeviceSums(const Chunks& chunks, DeviceRows& rows, DeviceWeights& weights, DeviceLists& lists, ClusterSums& sums);

  static Footprint footprint(const Summands& summands, int64_t k) {
    constexpr int64_t kUnits = 2 * 128 * kBytes<double>;  // float64's range needs fewer than 128 limbs.
    return {.scratch = kBytes<int32_t, int32_t, double>, .fixed = ClusterSums::bytes(summands, k) + kUnits};
  }

  /// Adds all the chunk's rows to their clusters.
  void add(const Block& chunk, const Array& labels);

  /// Moves the rows whose label is not the previous one.
  void move(const Block& chunk, const Array& labels, const Array& previous);

  /// Passes the changes since the last call on to the host's sums.
  void commit();

 private:
  struct Entries {
    Array index, labels, times, weights;
  };

  void accumulate(const Block& chunk, const Entries& entries, const DeviceArray& counts);

  const Chunks& chunks_;
  DeviceRows& rows_;
  DeviceWeights& weights_;
  DeviceLists& lists_;
  ClusterSums& host_;
  int64_t k_;
  Kernel<kernels::Aggregate> add_rows_, add_weights_;
  DeviceArray units_, weight_units_, sums_, weight_sums_, joined_, left_, unused_counts_;
  DeviceArray minus_ones_, listed_labels_, listed_weights_;
  bool added_ = false, changed_ = false;
};

}  // namespace nearkit::detail
