#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nearkit/execution.h"
#include "nearkit/matrix.h"

namespace nearkit {

enum class Metric {
  l2,      ///< The squared Euclidean distance.
  cosine,  ///< 1 - cosine similarity. A row of zeros is an error.
  dot      ///< The dot product, for which larger is nearer. Only for neighbours and pairwise distances.
};

struct AssignOptions {
  Metric metric = Metric::l2;
  /// A weight of at least 0 for each row, which counts towards the inertia only. None means 1 each.
  VectorView weights{};
  Execution execution{};
};

struct AssignResult {
  std::vector<int32_t> labels;    ///< Each row's nearest center.
  std::vector<double> distances;  ///< Each row's distance to that center.
  double inertia = 0;             ///< The weighted sum of the distances.
  std::string target;             ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Finds each row's nearest center: the one that float64 arithmetic picks, and the lowest index on a tie.
AssignResult assign(const MatrixView& data, const MatrixView& centers, const AssignOptions& options = {});

}  // namespace nearkit
