#pragma once

#include <memory>

#include "data/dataset.h"
#include "nearkit/assign.h"
#include "nearkit/sparse.h"
#include "search/methods.h"

namespace nearkit::detail {

class DeviceDataset;

/// Rows to be labelled by k centers. They are checked where the context's kernels run, and stay there.
class RowsToLabel {
 public:
  RowsToLabel(Context& context, const MatrixView& data, Metric metric, const VectorView& weights, int64_t k,
              const Methods& methods = Methods::from_environment());
  ~RowsToLabel();

  /// Each row's nearest center, of those that the dataset has admitted. `assign` adds the distances and the inertia.
  std::vector<int32_t> labels(const Matrix<double>& centers);
  AssignResult assign(const Matrix<double>& centers);

  Dataset dataset;

 private:
  Context& context_;
  Methods methods_;
  std::unique_ptr<DeviceDataset> device_;
};

/// Each row's nearest center, found on the host.
std::vector<int32_t> nearest_centers(Context& context, const Dataset& dataset, const Matrix<double>& centers,
                                     const Methods& methods = Methods::from_environment());

/// nearkit::assign, by chosen methods.
AssignResult assign(const MatrixView& data, const MatrixView& centers, const AssignOptions& options,
                    const Methods& methods);

/// The result has only labels if not `measured`. The distances of sparse rows cost more than their labels.
AssignResult assign(const SparseView& data, const MatrixView& centers, const AssignOptions& options, bool measured);

}  // namespace nearkit::detail
