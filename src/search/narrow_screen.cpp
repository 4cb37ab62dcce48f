#include "search/narrow_screen.h"

#include "kernels/narrow.h"
#include "kernels/prepare.h"
#include "runtime/tuning.h"

namespace nearkit::detail {
namespace {

std::string_view variant(ScreenKind kind) { return kind == ScreenKind::products ? "products" : "differences"; }

}  // namespace

NarrowScreen::NarrowScreen(Context& context, const Dataset& dataset, const Frame& frame, ScreenKind kind)
    : dataset_(dataset),
      frame_(frame),
      target_(context.target()),
      kind_(kind),
      to_columns_(table::to_columns, context.target(), dataset.points.type(), "float32"),
      nearest_(table::nearest_narrow, context.target(), ElementType::float32, variant(kind)),
      lower_bounds_(table::lower_bounds_narrow, context.target(), ElementType::float32, variant(kind)),
      tile_(nearest_.parameter("tile")),
      panel_(nearest_.parameter("panel")),
      workers_(context) {}

void NarrowScreen::set_centers(const Matrix<double>& centers, const Groups& groups) {
  groups_ = &groups;
  packed_ = pack_centers(target_, frame_, Rows(centers).gather(0, groups.order(), workers_[0].rows), kind_, panel_);
}

Array NarrowScreen::group_centers(int group) const {
  return Array::matrix(&packed_.values[group * groups_->size() * dataset_.cols()], group_norms(group).cols(),
                       dataset_.cols());
}

Array NarrowScreen::group_norms(int group) const {
  return Array::vector(&packed_.norms[group * groups_->size()], round_up(std::ssize(groups_->labels(group)), panel_));
}

template <class F>
void NarrowScreen::for_each_tile(Picks rows, Worker& worker, const F& f) const {
  const int64_t cols = dataset_.cols(), size = std::ssize(rows);
  const int64_t step = std::max<int64_t>(target_.tuning().transposed_values / cols / tile_, 1) * tile_;
  // One line more than a tile, so that the columns do not share cache sets.
  const int64_t stride = std::min(step, round_up(size, tile_)) + 16;
  float* columns = worker.columns.reserve(stride * cols, 0.0F);
  const bool consecutive = rows.back() - rows.front() + 1 == size;  // The list rises.
  for (int64_t first = 0; first < size; first += step) {
    const int64_t count = std::min(step, size - first);
    const Array tile = consecutive ? dataset_.points.read(worker.begin + rows[first], count, worker.rows)
                                   : dataset_.points.gather(worker.begin, rows.subspan(first, count), worker.rows);
    to_columns_(tile, frame_.origin(tile.type), frame_.scale(), Array::matrix(columns, cols, count, stride));
    const int64_t last = rows[first + count - 1], span = last + 1 - rows[first];
    if (span <= 4 * count) dataset_.points.prefetch(worker.begin + last + 1, span);
    f(Array::matrix(columns, cols, round_up(count, tile_), stride), first, round_up(count, tile_));
  }
}

void NarrowScreen::nearest(Picks rows, int group, const Nearest& out, int worker) {
  for_each_tile(rows, workers_[worker], [&](const Array& columns, int64_t first, int64_t count) {
    const Nearest at = out.from(first);
    nearest_(columns, group_centers(group), group_norms(group), frame_.slack(), frame_.margin(),
             Array::vector(at.position, count), Array::vector(at.upper, count), Array::vector(at.lower, count),
             Array::vector(at.second, count));
  });
}

LowerBounds NarrowScreen::lower_bounds(Picks rows, int group, int worker) {
  const Array norms = group_norms(group);
  const int64_t stride = round_up(std::ssize(rows), tile_);
  float* bounds = workers_[worker].bounds.reserve(stride * norms.cols());
  for_each_tile(rows, workers_[worker], [&](const Array& columns, int64_t first, int64_t count) {
    lower_bounds_(columns, group_centers(group), norms, frame_.slack(), frame_.margin(),
                  Array::matrix(bounds + first, norms.cols(), count, stride));
  });
  return {bounds, 1, stride};
}

}  // namespace nearkit::detail
