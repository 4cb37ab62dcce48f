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

/// A fit from the state on, which is the one that `iterations` works on. `weight` is the sum of the scaled weights.
class Lloyd {
 public:
  Lloyd(const Dataset& dataset, double weight, Iterations& iterations, LloydState& state, const StoppingRule& rule)
      : dataset_(dataset), weight_(weight), iterations_(iterations), state_(state), rule_(rule) {}

  /// Makes an iteration, and shows its state to `labelled` if that is given. The last returns all but the result's
  /// target, with the fit's own warnings.
  std::optional<KMeansResult> step(const std::function<void(const LloydState&)>& labelled = {});

 private:
  const Dataset& dataset_;
  double weight_;
  Iterations& iterations_;
  LloydState& state_;
  StoppingRule rule_;
};

/// Makes all the steps, and reports each.
KMeansResult lloyd(Context& context, const Dataset& dataset, double weight, Iterations& iterations, LloydState& state,
                   const StoppingRule& rule, const std::function<void(const LloydState&)>& labelled);

}  // namespace nearkit::detail
