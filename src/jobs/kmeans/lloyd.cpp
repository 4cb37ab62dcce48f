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

KMeansResult lloyd(Context& context, const Dataset& dataset, double weight, Iterations& iterations, LloydState& state,
                   const StoppingRule& rule, const std::function<void(const LloydState&)>& labelled) {
  KMeansResult result;
  result.iterations = static_cast<int>(state.scores.size());
  std::optional<double> exact_inertia;
  for (;; ++result.iterations) {
    context.report({"iterating", result.iterations, rule.max_iter});
    const auto [touched, empty] = iterations.relabel();
    if (labelled) {
      iterations.complete_state();
      labelled(state);
    }

    const bool changed = touched > 0, last = result.iterations == rule.max_iter;
    const std::optional<double> estimate = last || !changed ? std::nullopt : iterations.estimate();
    exact_inertia = estimate ? std::nullopt : std::optional(iterations.inertia().value(dataset));
    if (exact_inertia) unscale_inertia(dataset, *exact_inertia);
    state.scores.push_back((estimate ? *estimate : *exact_inertia) / weight);

    const Matrix<double> spare = empty > 0 ? iterations.farthest(empty).points : Matrix<double>{};
    result.converged = spare.rows == 0 && (!changed || empty > 0 || has_settled(rule, state.scores, state.movement));
    if (result.converged || last) {
      if (empty > 0) result.warnings.push_back(empty_warning(dataset, state.centers.rows, empty, spare.rows > 0));
      break;
    }
    if (exact_inertia) iterations.anchor(*exact_inertia);
    state.movement = iterations.advance(spare);
  }

  const double inertia = exact_inertia ? *exact_inertia : iterations.inertia().value(dataset);
  result.inertia = unscale_inertia(dataset, inertia);
  result.scores = std::move(state.scores);
  result.scores.back() = inertia / weight;
  iterations.finish(result);
  return result;
}

}  // namespace nearkit::detail
