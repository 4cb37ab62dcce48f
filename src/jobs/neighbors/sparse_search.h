// Searches of a sparse base, with the bits that its dense rows would give. Only Python's estimators offer them.
#pragma once

#include <variant>

#include "nearkit/nearest.h"
#include "nearkit/sparse.h"

namespace nearkit::detail {

struct SparseSearch {
  SparseView base;
  std::variant<std::monostate, MatrixView, SparseView> queries;  // Without any, they are the base's own rows.
  Metric metric;
  Execution execution;
};

NearestResult sparse_nearest(const SparseSearch& search, int64_t k);
WithinResult sparse_within(const SparseSearch& search, double radius);

/// Each row's Euclidean or cosine distance to each center. Unlike in pairwise_distances, the former is not squared.
PairwiseResult sparse_transform(const SparseView& data, const MatrixView& centers, const PairwiseOptions& options);

}  // namespace nearkit::detail
