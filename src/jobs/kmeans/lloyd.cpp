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

std::optional<KMeansResult> lloyd_step(const Dataset& dataset, double weight, Iterations& iterations, LloydState& state,
                                       const StoppingRule& rule,
                                       const std::function<void(const LloydState&)>& labelled) {
  const auto iteration = static_cast<int>(state.scores.size());
  const auto [touched, empty] = iterations.relabel();
  if (labelled) {
    iterations.complete_state();
    labelled(state);
  }

  const bool changed = touched > 0, last = iteration == rule.max_iter;
  const std::optional<double> estimate = last || !changed ? std::nullopt : iterations.estimate();
  double inertia = estimate ? *estimate : iterations.inertia().value(dataset);
  if (!estimate) unscale_inertia(dataset, inertia);
  state.scores.push_back(inertia / weight);

  const Matrix<double> spare = empty > 0 ? iterations.farthest(empty).points : Matrix<double>{};
  const bool converged = spare.rows == 0 && (!changed || empty > 0 || has_settled(rule, state.scores, state.movement));
  if (!converged && !last) {
    if (!estimate) iterations.anchor(inertia);
    state.movement = iterations.advance(spare);
    return std::nullopt;
  }

  KMeansResult result;
  result.iterations = iteration;
  result.converged = converged;
  if (empty > 0) result.warnings.push_back(empty_warning(dataset, state.centers.rows, empty, spare.rows > 0));
  if (estimate) inertia = iterations.inertia().value(dataset);
  result.inertia = unscale_inertia(dataset, inertia);
  result.scores = std::move(state.scores);
  result.scores.back() = inertia / weight;
  iterations.finish(result);
  return result;
}

KMeansResult lloyd(Context& context, const Dataset& dataset, double weight, Iterations& iterations, LloydState& state,
                   const StoppingRule& rule, const std::function<void(const LloydState&)>& labelled) {
  while (true) {
    context.report({"iterating", std::ssize(state.scores), rule.max_iter});
    if (auto result = lloyd_step(dataset, weight, iterations, state, rule, labelled)) return std::move(*result);
  }
}

}  // namespace nearkit::detail
