// The exact sums of the clusters, kept on a device.
#pragma once

#include "data/parts/device_rows.h"
#include "sums/cluster_sums.h"

namespace nearkit::detail {

/// For ExactSum::add, whose kernel holds its limbs for each thread of two blocks, and for one more for every 64 rows.
constexpr int64_t kScoreLimbBytes = 67 * kBytes<int64_t>;
constexpr Footprint kScoreFootprint{.scratch = ceil_div(kScoreLimbBytes, 64), .fixed = (2 * 128 + 2) * kScoreLimbBytes};

class DeviceSums {
 public:
  /// Each problem has k clusters, which start empty. Several are a stack, with equal numbers of limbs and factors.
  DeviceSums(const Chunks& chunks, std::span<const Summands> problems, int64_t k);

  static Footprint footprint(int64_t cols, int64_t k, int64_t limbs, int64_t problems = 1);

  /// Moves those of a chunk's rows whose label is not the previous one, or adds them all.
  void move(const Array& rows, const Array& weights, const Array& labels, const Array& previous) const;
  void add(const Array& rows, const Array& weights, const Array& labels) const;

  /// As kernels::MoveRows has them.
  [[nodiscard]] Array sums() const;
  [[nodiscard]] Array units() const { return by_problem(units_); }
  [[nodiscard]] Array weight_units() const { return by_problem(weight_units_); }
  [[nodiscard]] double factor() const { return factor_; }

  /// Makes the host's sums of the same summands equal to these. They are touched where rows moved since the last call.
  void download(ClusterSums& to);

 private:
  [[nodiscard]] Array by_problem(const DeviceArray& units) const {
    return units.matrix(sizes_.size(), units.size() / sizes_.size());
  }

  const Chunks& chunks_;
  int64_t k_, cols_;
  bool weighted_;
  double factor_;
  DeviceArray sizes_, units_, weight_units_, sums_;
  std::vector<int64_t> moves_;  // Of each cluster, at the last download.
};

}  // namespace nearkit::detail
