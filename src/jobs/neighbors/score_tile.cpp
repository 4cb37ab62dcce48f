#include "jobs/neighbors/score_tile.h"

#include "kernels/lists.h"

namespace nearkit::detail {

ScoreTile::ScoreTile(Target target, ElementType type)
    : target_(target),
      kernel_(target, type),
      tile_rows_(kernel_.parameter("tile")),
      size_(kernel_.parameter("panel")) {}

kernels::PanelRun ScoreTile::bring(const Context& context, const PackedBase& packed, const kernels::PanelRun& run) {
  if (target_.device == nullptr) return run;
  // Beside the base lie a run of it, the scores with their places and their copies, and the queries.
  const DeviceInfo& info = target_.device->info();
  const int64_t limit =
      std::min(context.memory_limit() > 0 ? context.memory_limit() : INT64_MAX, target_.queue->room());
  const int64_t rest = most_pairs(target_) * kBytes<float, int32_t, float> + (16 << 20);
  const DeviceArray* whole = packed.on_device(*target_.queue, std::min((limit - rest) / 2, info.largest_allocation));
  return device_run_.upload(*target_.queue, run, {packed.panels().bytes().data(), whole});
}

void ScoreTile::compute(const kernels::ListedRows& queries, const kernels::PanelRun& run) {
  count_ = static_cast<int>(queries.index.cols());
  panels_ = run.centers.dims[2].extent;
  wanted_.clear();
  const int64_t padded = round_up(count_, tile_rows_), stride = panels_ * size_;
  const std::initializer_list<Array::Dimension> shape{{size_}, {panels_, size_}, {padded, stride}};
  float *minima = minima_.reserve(padded * size_), *lowest = lowest_.reserve(padded);
  // The slack is in the norms, and the margin plays no part in a score.
  const kernels::Rounding none{0.0F, 0.0F};
  if (target_.device == nullptr) {
    return kernel_({queries, run, none, Array(scores_.reserve(padded * stride), shape),
                    Array::matrix(minima, padded, size_), std::span(lowest, padded)});
  }
  if (device_scores_.size() < padded * stride) {
    device_scores_ = {};
    device_scores_ = {*target_.queue, ElementType::float32, padded * stride};
  }
  // Arrays of the host would be uploaded first.
  const DeviceArray found_minima(*target_.queue, ElementType::float32, padded * size_);
  const DeviceArray found_lowest(*target_.queue, ElementType::float32, padded);
  kernel_.with_transfers(
      {queries, run, none, device_scores_.view(shape), found_minima.matrix(padded, size_), found_lowest.all()});
  found_minima.download(minima, found_minima.size());
  found_lowest.download(lowest, padded);
}

void ScoreTile::download_wanted() {
  std::vector<int32_t> places;
  places.reserve(wanted_.size() * panels_);
  float* scores = scores_.reserve(std::ssize(wanted_) * panels_);
  for (Lane& lane : wanted_) {
    lane.scores = scores + places.size();
    for (int64_t panel = 0; panel < panels_; ++panel) {
      places.push_back(static_cast<int32_t>((lane.query * panels_ + panel) * size_ + lane.lane));
    }
  }
  Array bits = device_scores_.all();
  bits.type = ElementType::int32;
  const DeviceArray gathered(*target_.queue, bits.type, std::ssize(places));
  Kernel<kernels::Gather>(target_, bits.type).with_transfers({places, bits, gathered.all()});
  gathered.download(scores, gathered.size());
}

}  // namespace nearkit::detail
