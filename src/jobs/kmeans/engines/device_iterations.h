// Lloyd's iterations with the centers on the device too. The host reads one small status in each, and a cluster's own
// numbers only for an anchor, an empty cluster or a checkpoint.
#pragma once

#include "jobs/kmeans/engines/device_clusters.h"
#include "jobs/kmeans/iterations.h"

namespace nearkit::detail {

class DeviceIterations final : public Iterations {
 public:
  /// Starts from `centers`, which hold the state's.
  DeviceIterations(DeviceDataset& data, DeviceArray centers, LloydState& state);

  /// With the centers, and beside that of DeviceClusters.
  static Footprint footprint(int64_t cols, int64_t k);

  Changes relabel() override;
  void complete_state() override;
  std::optional<double> estimate() override;
  void anchor(double inertia) override;
  ExactSum inertia() override { return clusters_.inertia(matrix(centers_)); }
  FarRows farthest(int64_t count) override { return clusters_.farthest(matrix(centers_), count); }
  double advance(const Matrix<double>& points) override;
  void finish(KMeansResult& result) override;

 private:
  using Ledger = std::vector<kernels::LedgerEntry>;

  [[nodiscard]] Array matrix(const DeviceArray& centers) const { return centers.matrix(k_, cols_); }
  [[nodiscard]] Ledger download(const DeviceArray& ledger) const;
  void find_next_centers();
  void keep_ledger(const Array& totals);
  void keep_ledger_again();
  void resume();

  DeviceDataset& data_;
  LloydState& state_;
  int64_t k_, cols_;
  DeviceClusters clusters_;
  DeviceArray centers_, next_, masses_, lengths_, point_, ledger_, previous_;
  kernels::LedgerTotals totals_{};
  bool resuming_;
};

}  // namespace nearkit::detail
