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

/// Makes an iteration from the state, which is the one that `iterations` works on, and shows it to `labelled` if that
/// is given. `weight` is the sum of the scaled weights. The last returns all but the result's target, with the fit's
/// own warnings.
std::optional<KMeansResult> lloyd_step(const Dataset& dataset, double weight, Iterations& iterations, LloydState& state,
                                       const StoppingRule& rule,
                                       const std::function<void(const LloydState&)>& labelled = {});

/// Makes all the steps, and reports each.
KMeansResult lloyd(Context& context, const Dataset& dataset, double weight, Iterations& iterations, LloydState& state,
                   const StoppingRule& rule, const std::function<void(const LloydState&)>& labelled);

}  // namespace nearkit::detail
