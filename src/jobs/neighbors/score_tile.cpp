#include "jobs/neighbors/score_tile.h"

#include "kernels/lists.h"

namespace nearkit::detail {

ScoreTile::ScoreTile(Target target, ElementType type)
    : target_(target),
      kernel_(target, type),
      tile_rows_(kernel_.parameter("tile")),
      size_(kernel_.parameter("panel")) {}

void ScoreTile::compute(const kernels::ListedRows& queries, const kernels::PanelRun& run) {
  count_ = static_cast<int>(queries.index.cols());
  panels_ = run.centers.dims[2].extent;
  wanted_.clear();
  const int64_t padded = round_up(count_, tile_rows_), stride = panels_ * size_;
  const std::initializer_list<Array::Dimension> shape{{size_}, {panels_, size_}, {padded, stride}};
  if (target_.device != nullptr && device_scores_.size() < padded * stride) {
    device_scores_ = {};
    device_scores_ = {*target_.device, ElementType::float32, padded * stride};
  }
  const Array scores =
      target_.device == nullptr ? Array(scores_.reserve(padded * stride), shape) : device_scores_.view(shape);
  // The slack is in the norms, and the margin plays no part in a score.
  kernel_({.rows = queries,
           .centers = run,
           .rounding = {0.0F, 0.0F},
           .scores = scores,
           .minima = Array::matrix(minima_.reserve(padded * size_), padded, size_),
           .lowest = std::span(lowest_.reserve(padded), padded)});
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
  Kernel<kernels::Gather>(target_, bits.type)({places, bits, Array(scores, bits.type, {{std::ssize(places)}})});
}

}  // namespace nearkit::detail
