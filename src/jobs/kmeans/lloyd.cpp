#include "jobs/kmeans/lloyd.h"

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
  return cause + clusters;
}

}  // namespace

std::optional<KMeansResult> Lloyd::step(const std::function<void(const LloydState&)>& labelled) {
  const auto iteration = static_cast<int>(state_.scores.size());
  const auto [touched, empty] = iterations_.relabel();
  if (labelled) {
    iterations_.complete_state();
    labelled(state_);
  }

  const bool changed = touched > 0, last = iteration == rule_.max_iter;
  const std::optional<double> estimate = last || !changed ? std::nullopt : iterations_.estimate();
  double inertia = estimate ? *estimate : iterations_.inertia().value(dataset_);
  if (!estimate) unscale_inertia(dataset_, inertia);
  state_.scores.push_back(inertia / weight_);

  const Matrix<double> spare = empty > 0 ? iterations_.farthest(empty).points : Matrix<double>{};
  const bool converged =
      spare.rows == 0 && (!changed || empty > 0 || has_settled(rule_, state_.scores, state_.movement));
  if (!converged && !last) {
    if (!estimate) iterations_.anchor(inertia);
    state_.movement = iterations_.advance(spare);
    return std::nullopt;
  }

  KMeansResult result;
  result.iterations = iteration;
  result.converged = converged;
  if (empty > 0) result.warnings.push_back(empty_warning(dataset_, state_.centers.rows, empty, spare.rows > 0));
  if (estimate) inertia = iterations_.inertia().value(dataset_);
  result.inertia = unscale_inertia(dataset_, inertia);
  result.scores = std::move(state_.scores);
  result.scores.back() = inertia / weight_;
  iterations_.finish(result);
  return result;
}

KMeansResult lloyd(Context& context, const Dataset& dataset, double weight, Iterations& iterations, LloydState& state,
                   const StoppingRule& rule, const std::function<void(const LloydState&)>& labelled) {
  for (Lloyd fit(dataset, weight, iterations, state, rule);;) {
    context.report({"iterating", std::ssize(state.scores), rule.max_iter});
    if (std::optional<KMeansResult> result = fit.step(labelled)) return std::move(*result);
  }
}

}  // namespace nearkit::detail
