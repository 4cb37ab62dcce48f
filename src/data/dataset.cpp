#include "data/dataset.h"

#include "data/checks.h"
#include "data/convert.h"
#include "runtime/fault.h"

namespace nearkit::detail {
namespace {

Rows plain_rows(const MatrixView& view, Metric metric) {
  const ElementType type = compute_type(view.type());
  return {view, metric == Metric::l2 ? type : std::max(type, ElementType::float32)};
}

Rows raw_rows(Target target, const MatrixView& view, Metric metric) { return plain_rows(view, metric).on(target); }

Rows point_rows(Target target, const Rows& raw, Metric metric) {
  return metric == Metric::cosine ? raw.unit(target) : raw;
}

Range check_points(Context& context, std::string_view name, const Rows& raw, Metric metric) {
  const Range range = check_values(context, name, raw, square_limit(raw.cols()));
  return metric == Metric::cosine ? check_directions(context, name, raw.unit(context.target())) : range;
}

Dataset checked_dataset(Context& context, std::string_view name, const Rows& raw, Metric metric,
                        const VectorView& weights) {
  Dataset dataset{metric, raw, point_rows(context.target(), raw, metric), Weights(context, weights, raw.count())};
  dataset.include(check_points(context, name, raw, metric));
  return dataset;
}

}  // namespace

Dataset Dataset::collapsed(Target target, const MatrixView& distinct, const int32_t* repeats) const {
  Dataset dataset = *this;
  dataset.raw = raw_rows(target, distinct, metric);
  dataset.points = point_rows(target, dataset.raw, metric);
  dataset.times = repeats;
  return dataset;
}

Dataset Dataset::part(Target target, int64_t begin, int64_t count) const {
  Dataset some = collapsed(target, row_range(raw.view(), begin, count), times != nullptr ? times + begin : nullptr);
  some.weights = weights.part(begin, count);
  return some;
}

Dataset dense_copy(Context& context, const Dataset& dataset, Storage<std::byte>& room) {
  const ElementType type = dataset.raw.type();
  const int64_t row_bytes = dataset.cols() * element_size(type);
  std::byte* rows = room.reserve(dataset.rows() * row_bytes);
  context.for_blocks(dataset.rows(), dataset.raw.tile_rows(), [&](const Block& block, int) {
    dataset.raw.copy_to(block.begin, block.size, rows + block.begin * row_bytes);
  });
  return dataset.collapsed(context.target(), dense_view(rows, type, dataset.rows(), dataset.cols()), dataset.times);
}

void check_metric(Metric metric) {
  if (metric < Metric::l2 || metric > Metric::dot) {
    refuse_value("metric", static_cast<int>(metric), "but must be l2, cosine or dot");
  }
}

void check_center_metric(Metric metric) {
  if (metric != Metric::l2 && metric != Metric::cosine) {
    refuse_value("metric", metric == Metric::dot ? "dot" : text(static_cast<int>(metric)), "but must be l2 or cosine");
  }
}

Dataset make_dataset(Context& context, const MatrixView& data, Metric metric, const VectorView& weights) {
  check_center_metric(metric);
  return named_dataset(context, "data", data, metric, weights);
}

Dataset unchecked_dataset(Context& context, const MatrixView& data, Metric metric) {
  const Rows raw = raw_rows(context.target(), data, metric);
  return {metric, raw, point_rows(context.target(), raw, metric)};
}

Dataset named_dataset(Context& context, std::string_view name, const MatrixView& data, Metric metric,
                      const VectorView& weights) {
  check_shape(name, data);
  check_metric(metric);
  return checked_dataset(context, name, raw_rows(context.target(), context.on_host(data), metric), metric, weights);
}

Dataset plain_dataset(Context& context, std::string_view name, const MatrixView& data, Metric metric) {
  return checked_dataset(context, name, plain_rows(data, metric), metric, {});
}

Dataset valid_dataset(Context& context, const MatrixView& data, const VectorView& weights) {
  const Rows rows = Rows(data).on(context.target());
  const Range range = measure_values(context, rows);
  return {Metric::l2, rows, rows, Weights(context, weights), range, range.largest};
}

Matrix<double> admit_centers(Context& context, std::string_view name, const MatrixView& given, Dataset& dataset) {
  check_shape(name, given);
  const MatrixView centers = context.on_host(given);
  if (centers.cols() != dataset.cols()) {
    refuse(name, "there are ", centers.cols(), " columns, but the data has ", dataset.cols());
  }
  if (centers.rows() > 1 << 30) refuse(name, centers.rows(), " rows are more than 2^30");
  const Range range = check_points(context, name, raw_rows(context.target(), centers, dataset.metric), dataset.metric);
  dataset.coordinate_bound = std::max(dataset.coordinate_bound, range.largest);
  return in_float64(centers);
}

Matrix<double> unit_centers(Target target, const Matrix<double>& centers) {
  Matrix<double> unit = centers;
  std::vector<double> lengths(centers.rows);
  Kernel<kernels::UnitRows>(target, ElementType::float64)({as_array(centers), as_array(unit), lengths});
  return unit;
}

}  // namespace nearkit::detail
