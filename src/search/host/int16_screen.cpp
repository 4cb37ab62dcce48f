#include "search/host/int16_screen.h"

#include <utility>

#include "kernels/panels.h"
#include "runtime/tuning.h"

namespace nearkit::detail {

Int16Screen::Int16Screen(Context& context, const Dataset& dataset, const Frame& frame, int64_t blocks)
    : context_(context),
      frame_(frame),
      rows_(context.target(), frame, dataset.points, layout_for(dataset)),
      encoded_(blocks),
      gather_columns_(context.target(), ElementType::int32, variant()),
      nearest_(context.target(), ElementType::int16, variant()),
      lower_bounds_(context.target(), ElementType::int16, variant()),
      tile_(nearest_.parameter("tile")),
      panel_(nearest_.parameter("panel")),
      workers_(context) {}

void Int16Screen::set_centers(const Matrix<double>& centers, const Groups& groups) {
  centers_.emplace(context_, frame_, Rows(centers), groups.order());
  center_norms_.assign(round_up(centers.rows, panel_), kPaddingNorm);
  center_steps_.assign(center_norms_.size(), 0);
  const float slack = frame_.int16_rounding().slack.value();
  largest_norm_ = 0;
  for (size_t i = 0; const float step : centers_->steps(0, centers.rows)) {
    const float length = step * Int16Rows::kLevels;
    center_norms_[i] = length * length * (1 - slack);
    largest_norm_ = std::max(largest_norm_, center_norms_[i]);
    center_steps_[i++] = -2 * step;
  }
}

void Int16Screen::load(const Block& block, Indices /*rows*/, int worker) {
  workers_[worker].block = block;
  if (std::exchange(encoded_[block.index], 1) == 0) rows_.encode(block, workers_[worker].encoding);
}

kernels::Int16Run Int16Screen::run(CenterRange centers) const {
  const int64_t padded = round_up(centers.count, panel_);
  return {centers_->integers(centers.first, padded), std::span(center_norms_).subspan(centers.first, padded),
          std::span(center_steps_).subspan(centers.first, padded), largest_norm_};
}

template <class F>
void Int16Screen::for_each_tile(Indices rows, Worker& worker, const F& f) const {
  const Block& block = worker.block;
  const int64_t size = std::ssize(rows), padded = round_up(size, tile_);
  const bool whole = size == block.size;
  std::span<float> steps = rows_.steps(block.begin, padded);
  const Array source = rows_.pairs(block.begin, block.size);
  const int64_t pairs = source.cols();
  const Array to_fetch = Array::matrix(static_cast<const int32_t*>(source.data), block.size, pairs);
  if (whole && rows_.layout() == Int16Rows::Layout::transposed)
    return f({rows_.integers(block.begin, padded), steps}, 0, padded, {to_fetch, Indices()});
  if (!whole) {
    const float* all = steps.data();
    steps = {worker.steps.reserve(kMaxBlockRows, 0.0F), steps.size()};
    std::ranges::transform(rows, steps.begin(), [=](int32_t row) { return all[row]; });
  }

  const int64_t step = std::max<int64_t>(context_.target().tuning().transposed_values / pairs / tile_, 1) * tile_;
  // An odd number of lines, so that the columns do not share cache sets.
  const int64_t stride = round_up(std::min(step, padded), 16) | 16;
  int32_t* columns = worker.columns.reserve(stride * pairs);
  for (int64_t first = 0; first < size; first += step) {
    const int64_t count = std::min(step, padded - first);
    const Indices rest = rows.subspan(first), picks = rest.first(std::min(step, std::ssize(rest)));
    gather_columns_({source, picks, Array::matrix(columns, pairs, count, stride)});
    f({Array(columns, ElementType::int16, {{2 * count}, {pairs, 2 * stride}}), steps.subspan(first, count)}, first,
      count, {to_fetch, rest.subspan(picks.size())});
  }
}

void Int16Screen::nearest(Indices rows, CenterRange centers, const Nearest& out, int worker) {
  const kernels::Int16Run packed = run(centers);
  const kernels::Rounding rounding = frame_.int16_rounding();
  for_each_tile(rows, workers_[worker],
                [&](const kernels::Int16Tile& tile, int64_t first, int64_t count, const kernels::NextRows& next) {
                  nearest_({tile, packed, rounding, next, out.from(first).first(count)});
                });
}

LowerBounds Int16Screen::lower_bounds(Indices rows, CenterRange centers, int worker) {
  const int64_t stride = round_up(std::ssize(rows), kRowPadding) + 16, padded = round_up(centers.count, panel_);
  float* bounds = workers_[worker].bounds.reserve(stride * padded, 0.0F);
  const kernels::Int16Run packed = run(centers);
  const kernels::Rounding rounding = frame_.int16_rounding();
  for_each_tile(rows, workers_[worker],
                [&](const kernels::Int16Tile& tile, int64_t first, int64_t count, const kernels::NextRows& next) {
                  lower_bounds_({tile, packed, rounding, next, Array::matrix(bounds + first, padded, count, stride)});
                });
  return {bounds, 1, stride};
}

}  // namespace nearkit::detail
