// Adds up on the device what rows bring to clusters and take from them. Only that change crosses the bus.
#pragma once

#include "data/device_lists.h"
#include "data/device_rows.h"
#include "sums/cluster_sums.h"

namespace nearkit::detail {

class DeviceSums {
 public:
  DeviceSums(const Chunks& chunks, DeviceRows& rows, DeviceWeights& weights, const DeviceLists& lists,
             ClusterSums& sums);

  static Footprint footprint(const Summands& summands, int64_t k);

  /// Adds all the chunk's rows to their clusters.
  void add(const Block& chunk, const Array& labels);

  /// Moves the rows whose label is not the previous one.
  void move(const Block& chunk, const Array& labels, const Array& previous);

  /// Passes the changes since the last call, which are all additions or all moves, on to the host's sums.
  void commit();

 private:
  /// `changes_` as move_rows takes it. The other kernels fill only its first columns.
  [[nodiscard]] Array changes(int64_t cols, int64_t limbs) const;
  void begin_change();

  const Chunks& chunks_;
  DeviceRows& rows_;
  DeviceWeights& weights_;
  const DeviceLists& lists_;
  ClusterSums& host_;
  int64_t k_, limbs_;
  DeviceArray units_, weight_units_, changes_;
  DeviceArray added_weights_, added_counts_;  // Of the rows that are added and not moved.
  bool added_ = false, changed_ = false;
};

}  // namespace nearkit::detail
