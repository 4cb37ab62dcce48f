#include "jobs/neighbors/sweep/score_tile.h"

namespace nearkit::detail {

ScoreTile::ScoreTile(Target target, ElementType type)
    : kernel_(target, type), tile_rows_(kernel_.parameter("tile")), size_(kernel_.parameter("panel")) {}

void ScoreTile::compute(const kernels::ListedRows& queries, const kernels::PanelRun& run) {
  count_ = static_cast<int>(queries.index.cols());
  panels_ = run.centers.dims[2].extent;
  const int64_t padded = round_up(count_, tile_rows_), stride = panels_ * size_;
  // The slack is in the norms, and the margin plays no part in a score.
  const kernels::Rounding none{0.0F, 0.0F};
  kernel_({queries, run, none, Array(scores_.reserve(padded * stride), {{size_}, {panels_, size_}, {padded, stride}}),
           Array::matrix(minima_.reserve(padded * size_), padded, size_), std::span(lowest_.reserve(padded), padded)});
}

}  // namespace nearkit::detail
