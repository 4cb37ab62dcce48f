#include "data/parts/shard.h"

#include "data/checks.h"
#include "data/parts/device_views.h"
#include "runtime/fault.h"

namespace nearkit::detail {

Extent agree_on_extent(Ranks& ranks, const FitInput& input, const VectorView& weights, uint64_t options) {
  const MatrixView& view = input.view;
  if (view.rows() != 0 || ranks.size() == 1) {
    input.source != nullptr ? check_outline("data", view) : check_shape("data", view);
  }
  struct Shape {
    int64_t rows, cols, type, weighted;
    uint64_t options;
  };
  const bool weighted = weights.size() != 0;
  const std::vector<Shape> shapes =
      ranks.gather(Shape{view.rows(), view.cols(), static_cast<int64_t>(view.type()), weighted ? 1 : 0, options});
  const auto first = std::ranges::find_if(shapes, [](const Shape& shape) { return shape.rows > 0; });
  if (first == shapes.end()) refuse("data", "none of the ", ranks.size(), " ranks has a row");

  Extent extent{.own = view, .weighted = first->weighted != 0};
  for (int rank = 0; rank < ranks.size(); ++rank) {
    const Shape& shape = shapes[rank];
    const auto require = [&](bool same, const Place& place, std::string_view what) {
      if (!same) refuse(place, what, " on ranks ", first - shapes.begin(), " and ", rank);
    };
    require(shape.options == first->options, {}, "k or the options differ");
    if (rank == ranks.rank()) extent.first_row = extent.total_rows;
    if (shape.rows == 0) continue;
    require(shape.cols == first->cols, "data", "the number of columns differs");
    require(shape.type == first->type, "data", "the element type differs");
    require(shape.weighted == first->weighted, "weights", "they must be given for all rows or none, and that differs");
    extent.total_rows += shape.rows;
  }
  if (view.rows() == 0) extent.own = {nullptr, static_cast<ElementType>(first->type), 0, first->cols, 0, 0};
  return extent;
}

Shard::Shard(Context& context, Ranks& ranks, const FitInput& input, const Extent& extent, Metric metric,
             const VectorView& weights, const CheckRows& check_rows)
    : context_(context),
      ranks_(ranks),
      first_row_(extent.first_row),
      dataset_(unchecked_dataset(context, extent.own, metric)) {
  if (input.source != nullptr && dataset_.rows() > 0) stream_.emplace(*input.source, input.chunk_rows);
  dataset_.total_rows = extent.total_rows;
  check(weights, check_rows);
  merge_ranges(extent.weighted);
}

void Shard::check(const VectorView& weights, const CheckRows& check_rows) {
  check_center_metric(dataset_.metric);
  const auto include = [&](const MatrixView& rows, int64_t begin) {
    counting_rows_from(first_row_ + begin,
                       [&] { dataset_.range.include(make_dataset(context_, rows, dataset_.metric, {}).range); });
  };
  if (dataset_.rows() > 0 || weights.size() > 0) {
    counting_rows_from(first_row_, [&] { dataset_.weights = Weights(context_, weights, dataset_.rows()); });
  }
  if (in_memory() || on_device_) {
    check_rows ? dataset_.range.include(check_rows(dataset_)) : include(dataset_.raw.view(), 0);
  }
  if (!stream_) return;
  stream_->for_each(0, dataset_.rows(), [&](const MatrixView& rows, int64_t begin) {
    if (begin > 0) context_.report({"checking", begin, dataset_.rows()});
    include(rows, begin);
  });
}

void Shard::merge_ranges(bool weighted) {
  Range weights;
  for (const Range& range : ranks_.gather(dataset_.range)) dataset_.include(range);
  for (const Range& range : ranks_.gather(dataset_.weights.unscaled_range())) weights.include(range);
  if (weighted) dataset_.weights.scale_for(weights);
}

void Shard::for_each(int64_t begin, int64_t end, const Visitor& visit) {
  const auto show = [&](const MatrixView& rows, int64_t first) {
    Dataset chunk = dataset_.collapsed(context_.target(), rows, nullptr);
    chunk.weights = dataset_.weights.part(first, rows.rows());
    visit(chunk, first);
  };
  if (stream_) return stream_->for_each(begin, end, show);
  if (on_device_) return for_each_on_host(context_, dataset_.raw.view(), begin, end, show);
  if (dataset_.raw.sparse() != nullptr) return visit(dataset_, 0);  // Only streams are asked for a part.
  if (begin < end) show(row_range(dataset_.raw.view(), begin, end - begin), begin);
}

void Shard::fetch(int64_t row, double* out) {
  if (in_memory()) return dataset_.points.fetch(row, out, scratch_);
  for_each(row, row + 1, [&](const Dataset& one, int64_t) { one.points.fetch(0, out, scratch_); });
}

}  // namespace nearkit::detail
