#include "jobs/blocks/assign.h"

#include "data/memory.h"
#include "jobs/blocks/device_blocks.h"
#include "search/labeler.h"
#include "sums/score.h"

namespace nearkit {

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
  const Matrix<double> exact_centers = admit_centers(context, "centers", centers, dataset);
  claim_memory(context, dataset, kBytes<int32_t, double>,
               center_bytes(kLabelingCopies, centers.rows(), centers.cols()));

  // The distances are the host's on every target. They cost little beside the labels, and would have to come back.
  AssignResult result;
  result.labels = nearest_centers(context, dataset, exact_centers, methods);
  result.distances.resize(data.rows());
  result.inertia = unscale_inertia(
      dataset, scaled_inertia(context, dataset, exact_centers, result.labels.data(), result.distances.data()));
  return context.finish(std::move(result));
}

AssignResult assign(const MatrixView& data, const MatrixView& centers, const AssignOptions& options) {
  return detail::assign(data, centers, options, detail::Methods::from_environment());
}

}  // namespace nearkit
