#include "jobs/blocks/assign.h"

#include "data/checks.h"
#include "data/memory.h"
#include "data/sparse/sparse_repeats.h"
#include "search/labeler.h"
#include "search/pairs/labeler.h"
#include "sums/device_sums.h"
#include "sums/score.h"

namespace nearkit {
namespace detail {
namespace {

Dataset dataset_for(Context& context, const MatrixView& data, Metric metric, const VectorView& weights) {
  if (!context.on_gpu()) return make_dataset(context, data, metric, weights);
  check_center_metric(metric);
  check_shape("data", data);
  Dataset dataset = unchecked_dataset(context, reachable(context, data), metric);
  dataset.weights = Weights(context, weights, data.rows());
  return dataset;
}

Matrix<double> admit_for_assign(Context& context, const MatrixView& centers, Dataset& dataset) {
  Matrix<double> exact = admit_centers(context, "centers", centers, dataset);
  claim_memory(context, dataset, kBytes<int32_t, double>,
               center_bytes(kLabelingCopies, centers.rows(), centers.cols()));
  return exact;
}

AssignResult assign_on_host(Context& context, const Dataset& dataset, const Matrix<double>& centers,
                            const Methods& methods) {
  AssignResult result;
  result.labels = nearest_centers(context, dataset, centers, methods);
  result.distances.resize(dataset.rows());
  const ExactSum inertia = sum_of_distances(context, dataset, centers, result.labels.data(), result.distances.data());
  result.inertia = unscale_inertia(dataset, inertia.value(dataset));
  return result;
}

}  // namespace

RowsToLabel::RowsToLabel(Context& context, const MatrixView& data, Metric metric, const VectorView& weights, int64_t k,
                         const Methods& methods)
    : dataset(dataset_for(context, data, metric, weights)), context_(context), methods_(methods) {
  if (!context.on_gpu()) return;
  if (k < 1 || k > 1 << 30) k = 1;  // It is refused with the centers.
  const Footprint job = labelling_footprint(dataset, k) + kScoreFootprint + Footprint{.scratch = kBytes<double>};
  device_ = std::make_unique<DeviceDataset>(context, dataset, k, methods, job);
  dataset.include(device_->check());
}

RowsToLabel::~RowsToLabel() = default;

void RowsToLabel::label_on_device(const Matrix<double>& centers, const LabelRoom& room, const DeviceArray* uploaded,
                                  const std::function<void(const Block&, const Array&)>& measured) {
  Queue& queue = device_->chunks.queue();
  const DeviceArray all_distances = device_->chunks.scratch(ElementType::float64);
  const auto deliver = [&](const Block& chunk, const DeviceArray& labels, const Array& exact) {
    if (room.distances != nullptr) {
      const Array distances = all_distances.first(chunk.size);
      device_->measure(chunk, exact, dataset.metric, labels.first(chunk.size), distances);
      if (measured) measured(chunk, distances);
      queue.deliver(distances, room.distances + chunk.begin);
    }
    queue.deliver(labels.first(chunk.size), room.labels + chunk.begin);
  };
  label_chunks(*device_, centers, deliver, uploaded);
}

std::vector<int32_t> RowsToLabel::labels(const Matrix<double>& centers) {
  if (!device_) return nearest_centers(context_, dataset, centers, methods_);
  std::vector<int32_t> all(dataset.rows());
  label_on_device(centers, {all.data()});
  return all;
}

AssignResult RowsToLabel::assign(const Matrix<double>& centers, LabelRoom room) {
  if (!device_) return assign_on_host(context_, dataset, centers, methods_);
  AssignResult result;
  if (room.labels == nullptr) {
    result.labels.resize(dataset.rows());
    result.distances.resize(dataset.rows());
    room = {result.labels.data(), result.distances.data()};
  }
  ExactSum inertia;
  label_on_device(centers, room, nullptr, [&](const Block& chunk, const Array& distances) {
    inertia.add(context_.gpu(), dataset, distances, device_->ones(chunk), device_->weights.load(chunk));
  });
  result.inertia = unscale_inertia(dataset, inertia.value(dataset));
  return result;
}

std::vector<int32_t> nearest_centers(Context& context, const Dataset& dataset, const Matrix<double>& centers,
                                     const Methods& methods) {
  Cascade cascade(context, dataset, methods, centers.rows, false);
  Labeler labeler(context, dataset, cascade, methods, centers, false);
  labeler.relabel(centers, {});
  return labeler.take_labels();
}

AssignResult assign(const MatrixView& data, const MatrixView& centers, const AssignOptions& options,
                    const Methods& methods, const LabelRoom& room) {
  Context context(options.execution, "assign");
  context.tune_for(shape_kind(data.rows(), data.cols(), centers.rows()));
  RowsToLabel rows(context, data, options.metric, options.weights, centers.rows(), methods);
  return context.finish(rows.assign(admit_for_assign(context, centers, rows.dataset), room));
}

AssignResult assign(const SparseView& data, const MatrixView& centers, const AssignOptions& options, bool measured) {
  Context outer(options.execution, "assign");
  return run_on_host(outer, [&](Context& context) {
    SparseDataset rows(context, data, options.metric, options.weights);
    const Matrix<double> exact = admit_for_assign(context, centers, rows.dataset());
    const auto repeats = SparseRepeats::find(context, rows.dataset(), Methods::from_environment().collapse);
    const Dataset& distinct = repeats ? repeats->dataset() : rows.dataset();
    AssignResult result;
    if (measured) result = assign_on_host(context, distinct, exact, {});
    if (!measured) result.labels = nearest_centers(context, distinct, exact, {});
    if (repeats) result.labels = repeats->expand(context, result.labels.data());
    if (repeats && measured) result.distances = repeats->expand(context, result.distances.data());
    return result;
  });
}

}  // namespace detail

AssignResult assign(const MatrixView& data, const MatrixView& centers, const AssignOptions& options) {
  return detail::assign(data, centers, options, detail::Methods::from_environment());
}

AssignResult assign(const SparseView& data, const MatrixView& centers, const AssignOptions& options) {
  return detail::assign(data, centers, options, true);
}

}  // namespace nearkit
