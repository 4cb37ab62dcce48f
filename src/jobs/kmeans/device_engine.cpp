#include "jobs/kmeans/device_distances.h"
#include "jobs/kmeans/device_rounds.h"
#include "jobs/kmeans/engine.h"
#include "jobs/kmeans/host_partition.h"
#include "sums/device_sums.h"

namespace nearkit::detail {
namespace {

class DevicePartition final : public Partition {
 public:
  DevicePartition(DeviceDataset& data, int64_t k)
      : data_(data),
        sums_(data.chunks.context(), summands_of(data.host), k),
        changes_(data.chunks, data.points, data.weights, data.lists, sums_),
        labels_(data.chunks, 0) {}

  static Footprint footprint(const Dataset& dataset, int64_t k) {
    return Footprint{.kept = kBytes<int32_t>} + DeviceSums::footprint(summands_of(dataset), k) +
           distances_footprint(dataset.cols(), k);
  }

  void relabel(const Matrix<double>& centers, std::span<const double> squared_shifts) override {
    data_.labeler.set_centers(centers);
    data_.chunks.for_each([&](const Block& chunk) {
      const DeviceArray &found = data_.labeler.label(chunk), &labels = labels_.load(chunk);
      const Array now = found.first(chunk.size);
      squared_shifts.empty() ? changes_.add(chunk, now) : changes_.move(chunk, now, labels.first(chunk.size));
      found.copy(labels, chunk.size);
      labels_.save(chunk);
    });
    changes_.commit();
  }

  [[nodiscard]] const ClusterSums& sums() const override { return sums_; }

  ExactSum inertia(const Matrix<double>& centers) override { return device_inertia(data_, centers, labels_); }

  FarRows farthest(const Matrix<double>& centers, int64_t count) override {
    return device_farthest(data_, centers, labels_, count);
  }

  std::vector<int32_t> take_labels() override {
    std::vector<int32_t> labels(data_.host.rows());
    data_.chunks.for_each([&](const Block& chunk) { labels_.read(chunk.begin, chunk.size, &labels[chunk.begin]); });
    return labels;
  }

 private:
  DeviceDataset& data_;
  ClusterSums sums_;
  DeviceSums changes_;
  ChunkedState<int32_t> labels_;
};

class DeviceEngine final : public Engine {
 public:
  DeviceEngine(Context& context, const Dataset& dataset, int64_t k, const Methods& methods)
      : k_(k),
        data_(context, dataset, k, methods, DevicePartition::footprint(dataset, k) + rounds_footprint(dataset.cols()),
              DeviceDataset::Use::fit) {}

  int sampler_block_rows() override { return rounds_block_rows(data_); }

  std::unique_ptr<SeedRounds> rounds(D2Sampler& sampler) override { return device_rounds(data_, sampler); }

  std::unique_ptr<Partition> partition(const Matrix<double>&) override {
    return std::make_unique<DevicePartition>(data_, k_);
  }

 private:
  int64_t k_;
  DeviceDataset data_;
};

}  // namespace

std::unique_ptr<Engine> device_engine(Context& context, const Dataset& dataset, int64_t k, const Methods& methods) {
  return std::make_unique<DeviceEngine>(context, dataset, k, methods);
}

}  // namespace nearkit::detail
