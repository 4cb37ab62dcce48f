// Lloyd's algorithm: the one loop, for rows wherever they are.
#pragma once

#include "data/dataset.h"
#include "jobs/kmeans/partition.h"
#include "jobs/kmeans/score_tracker.h"
#include "nearkit/kmeans.h"

namespace nearkit::detail {

struct StoppingRule {
  int max_iter = 0;
  double min_improvement = 0;
  std::optional<double> squared_movement{};  // Stop once an update moves the centers by no more.
};

/// Where a fit stands once an iteration has labelled the rows. The labels and the sums follow from the centers.
struct LloydState {
  Matrix<double> centers{};
  std::vector<double> scores{};    // Of the iterations before. A fresh fit has none, and needs only the centers.
  std::vector<int64_t> touched{};  // The clusters that rows joined or left.
  double movement = 0;             // Of the update that gave the centers.
  ScoreTracker::State tracker{};
};

/// Fits from this state on, and shows each iteration's to `labelled`. `weight` is the sum of the scaled weights. Fills
/// in all but the result's target, and puts the fit's own warnings there.
KMeansResult lloyd(Context& context, const Dataset& dataset, double weight, Partition& partition, LloydState state,
                   const StoppingRule& rule, const std::function<void(const LloydState&)>& labelled);

}  // namespace nearkit::detail
