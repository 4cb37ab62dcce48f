#include "blocks/assign.h"

#include "search/labeler.h"
#include "sums/score.h"

namespace nearkit {

AssignResult detail::assign(const MatrixView& data, const MatrixView& centers, const AssignOptions& options,
                            const Methods& methods) {
  Context context(options.execution, "assign");
  Dataset dataset = make_dataset(context, data, options.metric, options.weights);
  const Matrix<double> exact_centers = admit_centers(context, "centers", centers, dataset);
  claim_memory(context, dataset, sizeof(int32_t) + sizeof(double), 3 * std::ssize(exact_centers.values) * 8);

  Ladder ladder(context, dataset, methods, centers.rows(), false);
  Labeler labeler(context, dataset, ladder, methods, exact_centers, false);
  labeler.relabel(exact_centers, {});

  AssignResult result;
  result.distances.resize(data.rows());
  result.inertia = unscale_inertia(
      dataset, scaled_inertia(context, dataset, exact_centers, labeler.labels(), result.distances.data()));
  result.labels = labeler.take_labels();
  return context.finish(std::move(result));
}

AssignResult assign(const MatrixView& data, const MatrixView& centers, const AssignOptions& options) {
  return detail::assign(data, centers, options, detail::Methods::from_environment());
}

}  // namespace nearkit
