#include "jobs/kmeans/lloyd.h"

#include <numeric>

#include "runtime/warning.h"

namespace nearkit::detail {
namespace {

bool has_settled(const StoppingRule& rule, const std::vector<double>& scores, double movement) {
  if (scores.back() == 0) return true;
  if (scores.size() == 1) return false;
  const double before = scores[scores.size() - 2];
  return (rule.min_improvement > 0 && before - scores.back() <= rule.min_improvement * before) ||
         (rule.squared_movement && movement <= *rule.squared_movement);
}

std::string empty_warning(const Dataset& dataset, int64_t k, int64_t empty, bool rows_to_spare) {
  const std::string clusters = text(empty, " of the ", k, " clusters ", empty == 1 ? "is" : "are", " empty");
  const bool underflows = 2 * dataset.range.finest < kFinestExponent;
  const std::string cause =
      rows_to_spare ? "max_iter was reached while "
                    : text("the data has only ", k - empty, " distinct row", k - empty == 1 ? "" : "s", " with weight",
                           underflows ? ", counting as equal those whose squared distance underflows" : "", ", so ");
  return worded({{}, cause + clusters, WarningKind::few_clusters});
}

}  // namespace

KMeansResult lloyd(Context& context, const Dataset& dataset, double weight, Partition& partition, LloydState state,
                   const StoppingRule& rule, const std::function<void(const LloydState&)>& labelled) {
  Matrix<double>& centers = state.centers;
  KMeansResult result;
  result.iterations = static_cast<int>(state.scores.size());
  Means means(context, dataset.metric, centers);
  ScoreTracker tracker(context, dataset.metric, means, state.tracker);
  std::span<const double> shifts;
  std::optional<double> exact_inertia;
  for (;; ++result.iterations) {
    context.report({"iterating", result.iterations, rule.max_iter});
    const bool resumed = shifts.empty() && result.iterations > 0;
    if (!resumed) state.movement = std::accumulate(shifts.begin(), shifts.end(), 0.0);
    partition.relabel(centers, shifts);
    means.update(partition.sums(), centers);
    if (resumed) means.narrow_to(state.touched);
    state.touched.assign(means.touched().begin(), means.touched().end());
    if (labelled) labelled(state);
    const bool changed = !state.touched.empty();

    const bool last = result.iterations == rule.max_iter;
    const std::optional<double> estimate = last || !changed ? std::nullopt : tracker.estimate();
    exact_inertia = estimate ? std::nullopt : std::optional(partition.inertia(centers).value(dataset));
    if (exact_inertia) unscale_inertia(dataset, *exact_inertia);
    state.scores.push_back((estimate ? *estimate : *exact_inertia) / weight);

    const int64_t empty = std::ssize(means.empty());
    const Matrix<double> spare = empty > 0 ? partition.farthest(centers, empty).points : Matrix<double>{};
    result.converged = spare.rows == 0 && (!changed || empty > 0 || has_settled(rule, state.scores, state.movement));
    if (result.converged || last) {
      if (empty > 0) result.warnings.push_back(empty_warning(dataset, centers.rows, empty, spare.rows > 0));
      break;
    }
    if (exact_inertia) tracker.anchor(*exact_inertia);
    means.move_empty(spare, centers);
    means.apply(centers);
    shifts = means.squared_shifts();
  }

  const double inertia = exact_inertia ? *exact_inertia : partition.inertia(centers).value(dataset);
  result.inertia = unscale_inertia(dataset, inertia);
  result.scores = std::move(state.scores);
  result.scores.back() = inertia / weight;
  result.counts.assign(partition.sums().counts().begin(), partition.sums().counts().end());
  result.labels = partition.take_labels();
  result.centers = std::move(centers);
  return result;
}

}  // namespace nearkit::detail
