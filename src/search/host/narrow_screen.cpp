#include "search/host/narrow_screen.h"

#include "runtime/tuning.h"

namespace nearkit::detail {

NarrowScreen::NarrowScreen(Context& context, const Dataset& dataset, const Frame& frame, ScreenKind kind)
    : dataset_(dataset),
      frame_(frame),
      target_(context.target()),
      kind_(kind),
      to_columns_(context.target(), dataset.points.type(), "float32"),
      nearest_(context.target(), ElementType::float32, narrow_variant(kind)),
      lower_bounds_(context.target(), ElementType::float32, narrow_variant(kind)),
      tile_(nearest_.parameter("tile")),
      workers_(context) {}

void NarrowScreen::set_centers(const Matrix<double>& centers, const Groups& groups) {
  centers_ = {target_,
              Rows(centers).gather(0, groups.order(), workers_[0].rows),
              frame_.centering(ElementType::float64),
              frame_.slack(),
              kind_ == ScreenKind::products,
              nearest_.parameter("panel")};
}

template <class F>
void NarrowScreen::for_each_tile(Indices rows, Worker& worker, const F& f) const {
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
    to_columns_({tile, frame_.centering(tile.type), Array::matrix(columns, cols, count, stride)});
    const int64_t last = rows[first + count - 1], span = last + 1 - rows[first];
    if (span <= 4 * count) dataset_.points.prefetch(worker.begin + last + 1, span);
    f(Array::matrix(columns, cols, round_up(count, tile_), stride), first, round_up(count, tile_));
  }
}

void NarrowScreen::nearest(Indices rows, CenterRange centers, const Nearest& out, int worker) {
  for_each_tile(rows, workers_[worker], [&](const Array& columns, int64_t first, int64_t count) {
    nearest_({columns, centers_.run(centers.first, centers.count), frame_.rounding(), out.from(first).first(count)});
  });
}

LowerBounds NarrowScreen::lower_bounds(Indices rows, CenterRange range, int worker) {
  const kernels::NarrowRun centers = centers_.run(range.first, range.count);
  const int64_t stride = round_up(std::ssize(rows), kRowPadding) + 16;
  float* bounds = workers_[worker].bounds.reserve(stride * centers.centers.rows(), 0.0F);
  for_each_tile(rows, workers_[worker], [&](const Array& columns, int64_t first, int64_t count) {
    lower_bounds_(
        {columns, centers, frame_.rounding(), Array::matrix(bounds + first, centers.centers.rows(), count, stride)});
  });
  return {bounds, 1, stride};
}

}  // namespace nearkit::detail
