#pragma once

#include <memory>

#include "data/dataset.h"
#include "nearkit/assign.h"
#include "nearkit/sparse.h"
#include "search/methods.h"

namespace nearkit::detail {

class DeviceArray;
class DeviceDataset;

/// A caller's memory for a value of each row, on the host or on the device. The distances may be null.
struct LabelRoom {
  int32_t* labels = nullptr;
  double* distances = nullptr;
};

/// Rows to be labelled by k centers. They are checked where the context's kernels run, and stay there.
class RowsToLabel {
 public:
  RowsToLabel(Context& context, const MatrixView& data, Metric metric, const VectorView& weights, int64_t k,
              const Methods& methods = Methods::from_environment());
  ~RowsToLabel();

  /// Each row's nearest center, of those that the dataset has admitted. `assign` adds the distances and the inertia.
  std::vector<int32_t> labels(const Matrix<double>& centers);
  /// A GPU writes the result's arrays to the room, if one is given.
  AssignResult assign(const Matrix<double>& centers, LabelRoom room = {});

  /// The part of those that is a GPU's. `measured` is shown each chunk's distances. `uploaded` is as in label_chunks.
  void label_on_device(const Matrix<double>& centers, const LabelRoom& room, const DeviceArray* uploaded = nullptr,
                       const std::function<void(const Block& chunk, const Array& distances)>& measured = {});

  Dataset dataset;

 private:
  Context& context_;
  Methods methods_;
  std::unique_ptr<DeviceDataset> device_;
};

/// Each row's nearest center, found on the host.
std::vector<int32_t> nearest_centers(Context& context, const Dataset& dataset, const Matrix<double>& centers,
                                     const Methods& methods = Methods::from_environment());

/// nearkit::assign, by chosen methods. Only a GPU target may be given a room.
AssignResult assign(const MatrixView& data, const MatrixView& centers, const AssignOptions& options,
                    const Methods& methods, const LabelRoom& room = {});

/// The result has only labels if not `measured`. The distances of sparse rows cost more than their labels.
AssignResult assign(const SparseView& data, const MatrixView& centers, const AssignOptions& options, bool measured);

}  // namespace nearkit::detail
