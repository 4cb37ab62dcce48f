// Lloyd's algorithm: the one loop, for rows wherever they are.
#pragma once

#include "data/dataset.h"
#include "jobs/kmeans/iterations.h"

namespace nearkit::detail {

struct StoppingRule {
  int max_iter = 0;
  double min_improvement = 0;
  std::optional<double> squared_movement{};  // Stop once an update moves the centers by no more.
};

/// Fits from the state on, which is the one that `iterations` works on, and shows each iteration's to `labelled` if
/// that is given. `weight` is the sum of the scaled weights. Fills in all but the result's target, and puts the fit's
/// own warnings there.
KMeansResult lloyd(Context& context, const Dataset& dataset, double weight, Iterations& iterations, LloydState& state,
                   const StoppingRule& rule, const std::function<void(const LloydState&)>& labelled);

}  // namespace nearkit::detail
