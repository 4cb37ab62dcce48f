// Lloyd's algorithm: the one loop, for rows wherever they are.
#pragma once

#include "data/dataset.h"
#include "kmeans/partition.h"
#include "nearkit/kmeans.h"

namespace nearkit::detail {

struct StoppingRule {
  int max_iter = 0;
  double min_improvement = 0;
  std::optional<double> squared_movement{};  // Stop once an update moves the centers by no more.
};

/// Fits from these centers. `weight` is the sum of the scaled weights. Fills in all but the result's target, and
/// puts the fit's own warnings there.
KMeansResult lloyd(Context& context, const Dataset& dataset, double weight, Partition& partition,
                   Matrix<double> centers, const StoppingRule& rule);

}  // namespace nearkit::detail
