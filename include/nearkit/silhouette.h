#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nearkit/assign.h"
#include "nearkit/execution.h"
#include "nearkit/matrix.h"

namespace nearkit {

struct SilhouetteOptions {
  /// Under l2 the distances are Euclidean, not squared. Under cosine they are 1 - cosine similarity.
  Metric metric = Metric::l2;
  /// 0 scores all the rows, in a time that grows with their square. Otherwise so many are drawn, and each of those is
  /// measured against all the rows.
  int64_t sample_size = 0;
  uint64_t seed = 0;
  Execution execution{};
};

struct SilhouetteResult {
  double score = 0;    ///< From -1 to 1. Higher means tighter clusters that lie further apart.
  int64_t rows = 0;    ///< How many were scored.
  std::string target;  ///< The target that ran.
  std::vector<std::string> warnings;
};

/// The mean over the rows of (b - a) / max(a, b), where a is a row's mean distance to the other rows of its label, and
/// b the least of its mean distances to the rows of each other label. A row that is alone in its label counts as 0.
/// Labels are whole numbers in any element type. There must be at least 2 labels, and fewer than rows.
/// It runs on the CPU, and gives the same bits on every target and for any number of threads.
SilhouetteResult silhouette_score(const MatrixView& data, const VectorView& labels,
                                  const SilhouetteOptions& options = {});

}  // namespace nearkit
