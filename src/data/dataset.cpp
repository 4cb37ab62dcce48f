#include "data/dataset.h"

#include "data/checks.h"
#include "data/convert.h"
#include "kernels/distances.h"
#include "nearkit/error.h"
#include "runtime/text.h"

namespace nearkit::detail {
namespace {

Rows raw_rows(const MatrixView& view, Metric metric) {
  const ElementType type = compute_type(view.type());
  return {view, metric == Metric::l2 ? type : std::max(type, ElementType::float32)};
}

Rows point_rows(Target target, const Rows& raw, Metric metric) {
  return metric == Metric::cosine ? raw.unit(target) : raw;
}

Range check_points(Context& context, std::string_view name, const Rows& raw, Metric metric) {
  const Range range = check_values(context, name, raw, square_limit(raw.cols()));
  return metric == Metric::cosine ? check_directions(context, name, raw.unit(context.target())) : range;
}

}  // namespace

Dataset Dataset::collapsed(Target target, const MatrixView& distinct, const int32_t* repeats) const {
  Dataset dataset = *this;
  dataset.raw = raw_rows(distinct, metric);
  dataset.points = point_rows(target, dataset.raw, metric);
  dataset.times = repeats;
  return dataset;
}

Dataset make_dataset(Context& context, const MatrixView& data, Metric metric, const VectorView& weights) {
  if (metric != Metric::l2 && metric != Metric::cosine) {
    throw InvalidInput(text("metric is ", metric == Metric::dot ? "dot" : text(static_cast<int>(metric)),
                            ", but must be l2 or cosine"));
  }
  return named_dataset(context, "data", data, metric, weights);
}

Dataset named_dataset(Context& context, std::string_view name, const MatrixView& data, Metric metric,
                      const VectorView& weights) {
  check_shape(name, data);
  if (metric < Metric::l2 || metric > Metric::dot) {
    throw InvalidInput(text("metric is ", static_cast<int>(metric), ", but must be l2, cosine or dot"));
  }
  const Rows raw = raw_rows(data, metric);
  const Weights checked_weights(context, weights, data.rows());
  const Range range = check_points(context, name, raw, metric);
  return {.metric = metric,
          .raw = raw,
          .points = point_rows(context.target(), raw, metric),
          .weights = checked_weights,
          .range = range,
          .reach = metric == Metric::cosine ? 1 : range.largest,
          .total_rows = data.rows(),
          .times = nullptr};
}

Matrix<double> admit_centers(Context& context, std::string_view name, const MatrixView& centers, Dataset& dataset) {
  check_shape(name, centers);
  if (centers.cols() != dataset.cols()) {
    throw InvalidInput(text(name, ": there are ", centers.cols(), " columns, but the data has ", dataset.cols()));
  }
  if (centers.rows() > 1 << 30) throw InvalidInput(text(name, ": ", centers.rows(), " rows are more than 2^30"));
  const Range range = check_points(context, name, raw_rows(centers, dataset.metric), dataset.metric);
  dataset.reach = std::max(dataset.reach, range.largest);

  Matrix<double> copy{centers.rows(), centers.cols(), std::vector<double>(centers.rows() * centers.cols())};
  convert_rows(centers, 0, centers.rows(), ElementType::float64, copy.values.data());
  return copy;
}

int64_t scratch_bytes(const Context& context, int64_t rows, int64_t cols) {
  return std::min(int64_t{context.workers()} << 21, (256 << 10) + rows * (16 * cols + 256));
}

void claim_memory(Context& context, const Dataset& dataset, int64_t row_bytes, int64_t center_bytes) {
  const int64_t rows = dataset.rows(), cols = dataset.cols();
  context.require_memory(rows * row_bytes + center_bytes + scratch_bytes(context, rows, cols));
  context.cap_memory(rows * (cols * element_size(dataset.raw.view().type()) / 2 + 64) + (32 << 20) + center_bytes);
}

Matrix<double> unit_centers(Target target, const Matrix<double>& centers) {
  Matrix<double> unit = centers;
  Kernel(table::unit_rows, target, ElementType::float64)(as_array(centers), as_array(unit),
                                                         std::vector<double>(centers.rows));
  return unit;
}

}  // namespace nearkit::detail
