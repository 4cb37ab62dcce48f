#include "jobs/kmeans/engines/device_engine.h"

#include "jobs/kmeans/engines/device_iterations.h"
#include "jobs/kmeans/engines/device_seeding.h"

namespace nearkit::detail {
namespace {

/// The ranks exchange their sums on the host, so there the centers come from the host too.
class DevicePartition final : public Partition {
 public:
  DevicePartition(DeviceDataset& data, int64_t k)
      : Partition(data.chunks.context(), data.host, k),
        clusters_(data, k),
        centers_(data.chunks.queue(), ElementType::float64, k * data.host.cols()) {}

  void relabel(const Matrix<double>& centers, std::span<const double>) override {
    centers_.upload(centers.values.data(), centers_.size());
    clusters_.relabel(copy_of(centers), [](const Array&) {});
    clusters_.sums().download(sums_);
  }

  ExactSum inertia(const Matrix<double>& centers) override { return clusters_.inertia(copy_of(centers)); }
  FarRows farthest(const Matrix<double>& centers, int64_t count) override {
    return clusters_.farthest(copy_of(centers), count);
  }
  std::vector<int32_t> take_labels() override { return clusters_.labels(); }

 private:
  [[nodiscard]] Array copy_of(const Matrix<double>& centers) const {
    return centers_.matrix(centers.rows, centers.cols);
  }

  DeviceClusters clusters_;
  DeviceArray centers_;
};

}  // namespace

DeviceEngine::DeviceEngine(Context& context, const Dataset& dataset, int64_t k, int candidates, const Methods& methods,
                           Stream* stream)
    : context_(context), dataset_(dataset), k_(k), candidates_(candidates), methods_(methods), stream_(stream) {
  plan(std::max(kLikelyLimbs, summands_of(dataset).most_limbs()));
}

void DeviceEngine::plan(int64_t limbs) {
  const int64_t cols = dataset_.cols();
  Footprint job = iterations_footprint(cols, k_, limbs);
  if (candidates_ > 0) job = job + seeding_footprint(cols, k_, candidates_);
  data_.emplace(context_, dataset_, std::max(k_, candidates_ > 0 ? most_drawn(k_, candidates_) : 0), methods_, job,
                stream_);
  limbs_ = limbs;
}

/// The rows go up again if their sums turn out to need more room than was planned.
DeviceDataset& DeviceEngine::data() {
  if (const int64_t limbs = summands_of(dataset_).most_limbs(); limbs > limbs_) plan(limbs);
  return *data_;
}

void DeviceEngine::add_up(const Dataset& points, ClusterSums& sums) {
  DeviceDataset& on = data();
  const Summands summands = summands_of(points);
  DeviceSums own(on.chunks, {&summands, 1}, 1);
  const DeviceArray labels = on.chunks.scratch(ElementType::int32);
  on.chunks.fill(labels.all(), 0);
  on.chunks.for_each(
      [&](const Block& chunk) { own.add(on.rows.points(chunk), on.weights.load(chunk), labels.first(chunk.size)); });
  own.download(sums);
}

ExactSum DeviceEngine::sum_distances(const Dataset& points, const Matrix<double>& mean) {
  DeviceDataset& on = data();
  const DeviceArray center(on.chunks.queue(), mean.values), labels = on.chunks.scratch(ElementType::int32),
                                                            distances = on.chunks.scratch(ElementType::float64);
  on.chunks.fill(labels.all(), 0);
  ExactSum sum;
  on.chunks.for_each([&](const Block& chunk) {
    const Array own = distances.first(chunk.size);
    on.measure(chunk, center.matrix(1, mean.cols), Metric::l2, labels.first(chunk.size), own);
    sum.add(on.chunks.target(), points, own, on.ones(chunk), on.weights.load(chunk));
  });
  return sum;
}

Matrix<double> DeviceEngine::seeds(Shard& shard, const SeedingOptions& options, SeedingState from) {
  seeds_ = {};
  seeds_ = seeds_on_device(shard, data(), options, std::move(from));
  Matrix<double> found{k_, dataset_.cols()};
  if (shard.ranks().size() > 1) complete_seeds(found);
  return found;
}

std::unique_ptr<Iterations> DeviceEngine::iterations(Shard& shard, LloydState& state) {
  DeviceDataset& rows = data();
  if (shard.ranks().size() > 1) return host_iterations(shard, std::make_unique<DevicePartition>(rows, k_), state);
  Queue& queue = rows.chunks.queue();
  DeviceArray centers(queue, ElementType::float64, k_ * dataset_.cols());
  state.centers.values.empty() ? queue.copy(seeds_.all(), centers.all())
                               : queue.upload(centers.all(), state.centers.values.data());
  return std::move(device_iterations(rows, std::move(centers), {&state, 1})[0]);
}

}  // namespace nearkit::detail
