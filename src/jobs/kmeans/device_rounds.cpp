#include "jobs/kmeans/device_rounds.h"

#include <limits>
#include <utility>

#include "data/distances.h"

namespace nearkit::detail {
namespace {

class DeviceRounds final : public SeedRounds {
 public:
  DeviceRounds(DeviceDataset& data, D2Sampler& sampler)
      : data_(data),
        sampler_(sampler),
        update_(data.chunks.target(), data.points.type(), order_variant(data.host.cols()), table::seed_update_rows),
        on_host_(data.chunks.context().target(), data.host.points, Metric::l2),
        closest_(data.chunks, std::numeric_limits<double>::max()),
        refreshed_(sampler.blocks()),
        workers_(data.chunks.context()) {}

  void accept(const Matrix<double>& candidates, int winner) override {
    centers_.assign(&candidates(winner, 0), &candidates(winner, 0) + candidates.cols);
    std::ranges::fill(refreshed_, 0);
  }

  /// The device takes in the newest seed with the next trial. For the few blocks that a draw needs before then,
  /// the host does so itself.
  void refresh(const Block& block, int index) override {
    if (std::exchange(refreshed_[block.index], 1) != 0) return;
    Worker& worker = workers_[index];
    double *closest = sampler_.distances() + block.begin, *to_seed = worker.distances.reserve(block.size);
    closest_.read(block.begin, block.size, closest);
    on_host_(block.begin, all_rows(block.size), Array::matrix(centers_.data(), 1, data_.host.cols()), zeros(0).data(),
             to_seed, worker.rows);
    for (int i = 0; i < block.size; ++i) closest[i] = std::min(closest[i], to_seed[i]);
  }

  void trial(const Matrix<double>& candidates, Indices, Matrix<int64_t>& totals) override {
    const Chunks& chunks = data_.chunks;
    const int32_t block_rows = chunks.plan().block_rows;
    const int64_t count = candidates.rows;
    centers_.insert(centers_.end(), candidates.values.begin(), candidates.values.end());
    if (device_centers_.size() == 0) {
      device_centers_ = {chunks.device(), ElementType::float64, std::ssize(centers_)};
      device_totals_ = {chunks.device(), ElementType::int64, chunks.plan().chunk_rows / block_rows * count};
    }
    device_centers_.upload(centers_.data(), std::ssize(centers_));

    chunks.for_each([&](const Block& chunk) {
      const int64_t padded = chunks.padded(chunk), blocks = padded / block_rows;
      update_({data_.points.load(chunk), device_centers_.matrix(count + 1, candidates.cols),
               data_.weights.load(chunk).first(padded), sampler_.scale(), block_rows,
               closest_.load(chunk).first(padded), device_totals_.matrix(blocks, count)});
      closest_.save(chunk);
      const std::vector<int64_t> found = device_totals_.download<int64_t>(blocks * count);
      for (int64_t i = 0; i < blocks * count; ++i) totals(i % count, chunk.begin / block_rows + i / count) = found[i];
    });
  }

 private:
  struct Worker {
    Storage<double> distances;
    RowScratch rows;
  };

  DeviceDataset& data_;
  D2Sampler& sampler_;
  Kernel<kernels::SeedUpdate> update_;
  Distances on_host_;
  ChunkedState<double> closest_;
  std::vector<uint8_t> refreshed_;  // For each block, since the newest seed.
  std::vector<double> centers_;     // The newest seed, and in a trial the candidates behind it.
  DeviceArray device_centers_, device_totals_;
  PerWorker<Worker> workers_;
};

}  // namespace

std::unique_ptr<SeedRounds> device_rounds(DeviceDataset& data, D2Sampler& sampler) {
  return std::make_unique<DeviceRounds>(data, sampler);
}

}  // namespace nearkit::detail
