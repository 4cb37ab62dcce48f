#include "jobs/neighbors/sweep/score_tile.h"

namespace nearkit::detail {

ScoreTile::ScoreTile(Target target, ElementType type)
    : kernel_(target, type), tile_rows_(kernel_.parameter("tile")), size_(kernel_.parameter("panel")) {}

void ScoreTile::compute(const kernels::ListedRows& queries, const kernels::PanelRun& run) {
  count_ = static_cast<int>(queries.index.cols());
  panels_ = run.centers.dims[2].extent;
  const int64_t padded = round_up(count_, tile_rows_), stride = panels_ * size_;
  listed_.reserve(stride + 1);
  // The slack is in the norms, and the margin plays no part in a score.
  const kernels::Rounding none{0.0F, 0.0F};
  kernel_({queries, run, none, Array(scores_.reserve(padded * stride), {{size_}, {panels_, size_}, {padded, stride}}),
           Array::matrix(minima_.reserve(padded * size_), padded, size_), std::span(lowest_.reserve(padded), padded)});
}

/// Only the lanes whose minimum passes are read. No comparison is a branch, as each would be a coin toss.
Indices ScoreTile::list_lanes(int query, float limit, int64_t rows) {
  const int size = size_;
  const float *minima = &minima_[query * size], *scores = &scores_[query * panels_ * size];
  std::array<int32_t, kRowPadding + 1> lanes;
  size_t lane_count = 0, count = 0;
  for (int lane = 0; lane < size; ++lane) {
    lanes[lane_count] = lane;
    lane_count += static_cast<size_t>(minima[lane] <= limit);
  }
  int32_t* listed = listed_.data();
  for (const int32_t lane : Indices(lanes).first(lane_count)) {
    for (int32_t row = lane; row < rows; row += size) {
      listed[count] = row;
      count += static_cast<size_t>(scores[row] <= limit);
    }
  }
  return {listed, count};
}

}  // namespace nearkit::detail
