// Keeps a fit on the context's GPU target: the rows, or as many of them as fit, and on a single rank the centers too.
#pragma once

#include "jobs/kmeans/engines/engine.h"
#include "search/pairs/dataset.h"
#include "sums/cluster_sums.h"

namespace nearkit::detail {

class DeviceEngine final : public Engine {
 public:
  /// `candidates` is that of k-means++, or 0 for another start. The dataset and the stream are as in DeviceDataset.
  DeviceEngine(Context& context, const Dataset& dataset, int64_t k, int candidates, const Methods& methods,
               Stream* stream = nullptr);

  /// Checks the rows as they go up. Throws as make_dataset does, or returns their range.
  Range check(int64_t first_row) { return data_->check(first_row); }

  /// For the variance. `points` is points_of() the dataset, with its weights or none, and the sums are of one cluster.
  void add_up(const Dataset& points, ClusterSums& sums);
  ExactSum sum_distances(const Dataset& points, const Matrix<double>& mean);

  /// On a single rank the result has no values. They stay on the device, for the iterations from that result.
  Matrix<double> seeds(Shard& shard, const SeedingOptions& options, SeedingState from) override;
  void complete_seeds(Matrix<double>& seeds) override { seeds.values = seeds_.download<double>(seeds_.size()); }
  std::unique_ptr<Iterations> iterations(Shard& shard, LloydState& state) override;

 private:
  void plan(int64_t limbs);
  DeviceDataset& data();

  Context& context_;
  const Dataset& dataset_;
  int64_t k_, limbs_ = 0;
  int candidates_;
  Methods methods_;
  Stream* stream_;
  std::optional<DeviceDataset> data_;
  DeviceArray seeds_;
};

}  // namespace nearkit::detail
