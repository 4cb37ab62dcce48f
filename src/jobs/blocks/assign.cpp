#include "jobs/blocks/assign.h"

#include "data/memory.h"
#include "data/sparse_rows.h"
#include "jobs/blocks/device_blocks.h"
#include "search/labeler.h"
#include "sums/score.h"

namespace nearkit {
namespace detail {
namespace {

AssignResult assign_checked(Context& context, Dataset& dataset, const MatrixView& centers, const Methods& methods) {
  const Matrix<double> exact_centers = admit_centers(context, "centers", centers, dataset);
  claim_memory(context, dataset, kBytes<int32_t, double>,
               center_bytes(kLabelingCopies, centers.rows(), centers.cols()));

  // The distances are the host's on every target. They cost little beside the labels, and would have to come back.
  AssignResult result;
  result.labels = nearest_centers(context, dataset, exact_centers, methods);
  result.distances.resize(dataset.rows());
  result.inertia = unscale_inertia(
      dataset, scaled_inertia(context, dataset, exact_centers, result.labels.data(), result.distances.data()));
  return result;
}

}  // namespace
}  // namespace detail

std::vector<int32_t> detail::nearest_centers(Context& context, const Dataset& dataset, const Matrix<double>& centers,
                                             const Methods& methods) {
  if (context.on_gpu()) return label_on_device(context, dataset, centers, methods);
  Cascade cascade(context, dataset, methods, centers.rows, false);
  Labeler labeler(context, dataset, cascade, methods, centers, false);
  labeler.relabel(centers, {});
  return labeler.take_labels();
}

AssignResult detail::assign(const MatrixView& data, const MatrixView& centers, const AssignOptions& options,
                            const Methods& methods) {
  Context context(options.execution, "assign");
  context.tune_for(shape_kind(data.rows(), data.cols(), centers.rows()));
  Dataset dataset = make_dataset(context, data, options.metric, options.weights);
  return context.finish(assign_checked(context, dataset, centers, methods));
}

AssignResult assign(const MatrixView& data, const MatrixView& centers, const AssignOptions& options) {
  return detail::assign(data, centers, options, detail::Methods::from_environment());
}

AssignResult assign(const SparseView& data, const MatrixView& centers, const AssignOptions& options) {
  using namespace detail;
  Context outer(options.execution, "assign");
  return run_on_host(outer, [&](Context& context) {
    return assign_checked(context, SparseDataset(context, data, options.metric, options.weights).dataset(), centers,
                          {});
  });
}

}  // namespace nearkit
