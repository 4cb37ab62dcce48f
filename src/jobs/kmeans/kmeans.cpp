#include "jobs/kmeans/kmeans.h"

#include <map>

#include "data/sparse/sparse_repeats.h"
#include "jobs/kmeans/checkpoint.h"
#include "jobs/kmeans/engines/device_engine.h"
#include "jobs/kmeans/fit_memory.h"
#include "jobs/kmeans/hierarchical.h"
#include "jobs/kmeans/optimal.h"
#include "jobs/kmeans/options.h"
#include "runtime/fault.h"
#include "runtime/host/environment.h"
#include "runtime/host/resources.h"
#include "runtime/warning.h"

namespace nearkit {
namespace detail {
namespace {

/// The mean over the columns of the points' variance. For `tol`, weights play no part, as in scikit-learn. A
/// device that has the rows makes the two passes.
double mean_variance(Shard& shard, DeviceEngine* device, bool weighted = false) {
  Context& context = shard.context();
  if (const auto repeats = SparseRepeats::find(context, shard.dataset(), Methods::from_environment().collapse)) {
    Shard distinct(context, shard.ranks(), repeats->dataset());
    const double variance = mean_variance(distinct, nullptr);
    context.release_memory(repeats->bytes());
    return variance;
  }
  const SumOverRanks sum = shard.ranks().summer();
  const auto as_points = [&](const Dataset& rows) {
    Dataset points = points_of(rows);
    if (!weighted) points.weights = Weights(context, {}, rows.rows());
    return points;
  };
  Dataset points = as_points(shard.dataset());
  Storage<int32_t> labels;
  ClusterSums sums(context, summands_of(points), 1);
  const auto add_up = [&](const Dataset& chunk, int64_t) {
    points = as_points(chunk);
    sums.update(labels.reserve(chunk.rows(), 0), nullptr);
  };
  device != nullptr ? device->add_up(points, sums) : shard.for_each(add_up);
  sums.combine(sums, sum);

  Matrix<double> mean{1, points.cols(), std::vector<double>(points.cols())};
  double count = 0;
  Storage<double> scratch;
  sums.read(ClusterSums::Read::means, zeros(1), &count, mean.values.data(), scratch);
  count = std::ldexp(count, points.weights.exponent());
  ExactSum squares;
  const auto measure = [&](const Dataset& chunk, int64_t) {
    squares.merge(sum_of_distances(context, as_points(chunk), mean, labels.data()));
  };
  device != nullptr ? squares.merge(device->sum_distances(points, mean)) : shard.for_each(measure);
  return unscale_inertia(points, squares.combined(sum).value(points)) / count / static_cast<double>(points.cols());
}

StoppingRule stopping_rule(Shard& shard, const KMeansOptions& options, DeviceEngine* device = nullptr,
                           double variance_share = 1) {
  StoppingRule rule{options.max_iter, options.min_improvement};
  if (options.tol > 0) rule.squared_movement = options.tol * variance_share * mean_variance(shard, device);
  return rule;
}

/// Rows of little or no weight can dominate the variance that scales tol, and so stop a fit that has hardly begun. Such
/// a fit is made again by this rule. The rows are read only where the limit is large beside the clusters' own spread.
std::optional<StoppingRule> weighted_rule(Shard& shard, DeviceEngine* device, StoppingRule rule, double tol,
                                          const KMeansResult& fit) {
  const double limit = rule.squared_movement.value_or(0);
  if (!fit.converged || limit <= fit.scores.back() / static_cast<double>(fit.centers.cols) / 100) return std::nullopt;
  rule.squared_movement = tol * mean_variance(shard, device, true);
  return limit > 10 * *rule.squared_movement ? std::optional(rule) : std::nullopt;
}

/// Ranks on one machine divide its CPUs, unless they were told how many threads to use.
Execution execution_for(const Ranks& ranks, Execution execution) {
  if (execution.threads == 0 && ranks.on_machine() > 1 && environment("NEARKIT_THREADS").empty()) {
    execution.threads = usable_cpus(ranks.on_machine());
  }
  return execution;
}

/// Those of k-means++, or 0 for another start.
int candidates_of(const KMeansOptions& options, int64_t k) {
  if (options.init != Init::kmeans_plusplus || options.initial_centers.rows() > 0) return 0;
  return options.candidates > 0 ? options.candidates : default_candidates(k);
}

Matrix<double> seed_centers(Shard& shard, Engine& engine, int64_t k, const KMeansOptions& options, int64_t start,
                            SeedingState from, Checkpoints& checkpoints) {
  const Random random(options.seed, start);
  if (options.init == Init::random) return random_rows(shard, k, random);
  return engine.seeds(shard, {k, candidates_of(options, k), random, &checkpoints}, std::move(from));
}

std::unique_ptr<Engine> make_engine(Shard& shard, const FitMemory& memory, int64_t k, const KMeansOptions& options,
                                    const Methods& methods) {
  Context& context = shard.context();
  if (context.on_gpu() && shard.dataset().rows() > 0) {
    return std::make_unique<DeviceEngine>(context, shard.dataset(), k, candidates_of(options, k), methods,
                                          shard.stream());
  }
  if (!shard.in_memory()) return streamed_engine(methods, memory.list_row_bytes());
  return host_engine(context, shard.dataset(), k, methods, options.max_iter, candidates_of(options, k));
}

Matrix<double> computed_start(Shard& shard, int64_t k, const KMeansOptions& options, int64_t start) {
  if (options.init == Init::optimal) return optimal_centers(shard.context(), shard.dataset(), k);
  return hierarchical_centers(shard.context(), shard.dataset(), k, options.candidates, Random(options.seed, start));
}

/// The centers of the starts that are still to begin, if they are computed. They come before the engine, which
/// takes what memory it finds.
std::map<int64_t, Matrix<double>> early_starts(Shard& shard, int64_t k, const KMeansOptions& options,
                                               const FitState& saved) {
  std::map<int64_t, Matrix<double>> starts;
  if (!computes_start(options)) return starts;
  const int64_t first = saved.start + (saved.lloyd.centers.rows > 0 ? 1 : 0);
  const int64_t end = count_starts(options);
  shard.context().require_memory(center_bytes(std::max<int64_t>(end - first - 1, 0), k, shard.dataset().cols()));
  for (int64_t start = first; start < end; ++start) starts[start] = computed_start(shard, k, options, start);
  return starts;
}

/// `checker` is null, unless a device has checked the rows.
KMeansResult fit(Shard& shard, const FitMemory& memory, int64_t k, const KMeansOptions& options, const Methods& methods,
                 std::unique_ptr<DeviceEngine> checker, double variance_share = 1) {
  DeviceEngine* const device = checker.get();
  std::unique_ptr<Engine> engine = std::move(checker);
  Context& context = shard.context();
  Dataset& dataset = shard.dataset();
  const std::optional<Matrix<double>> given = given_centers(context, options.initial_centers, k, dataset);
  const double weight = total_weight(context, dataset, shard.ranks().summer());
  if (weight == 0) refuse("weights", "all ", dataset.total_rows, " are 0");

  const int starts = count_starts(options);
  if (starts != options.n_init)
    context.warn(text("n_init is ", options.n_init, ", but ", given ? "given" : "optimal", " centers make one start"));
  memory.claim(shard);
  Checkpoints checkpoints(shard, k, options);

  const StoppingRule rule = stopping_rule(shard, options, device, variance_share);
  FitState saved = checkpoints.take_saved();
  std::map<int64_t, Matrix<double>> early = early_starts(shard, k, options, saved);
  if (!engine) engine = make_engine(shard, memory, k, options, methods);
  const auto iterate = [&](LloydState state, const std::function<void(const LloydState&)>& labelled) {
    const auto run = [&](LloydState from, const StoppingRule& until) {
      return lloyd(context, dataset, weight, *engine->iterations(shard, from), from, until, labelled);
    };
    if (options.tol == 0 || !dataset.weights.given()) return run(std::move(state), rule);
    KMeansResult result = run(state, rule);
    const std::optional<StoppingRule> stricter = weighted_rule(shard, device, rule, options.tol, result);
    if (!stricter) return result;
    result = {};
    return run(std::move(state), *stricter);
  };

  KMeansResult best = saved.start > 0 ? iterate(std::move(saved.best), {}) : KMeansResult{};
  std::function<void(const LloydState&)> offer;
  if (checkpoints.saving()) offer = [&](const LloydState& now) { checkpoints.offer(now); };
  for (int64_t start = saved.start; start < starts; ++start) {
    LloydState state = std::exchange(saved.lloyd, {});
    if (early.contains(start)) state = {.centers = std::move(early[start])};
    if (state.centers.rows == 0) {
      state.centers =
          given ? *given
                : seed_centers(shard, *engine, k, options, start, std::exchange(saved.seeding, {}), checkpoints);
    }
    KMeansResult result = iterate(std::move(state), offer);
    const bool is_best = start == 0 || result.inertia < best.inertia;
    if (is_best) best = std::move(result);
    checkpoints.finish_start(is_best, start + 1 == starts);
  }
  return best;
}

Methods methods_for(const Dataset& dataset) {
  const Methods chosen = Methods::from_environment();
  // The other methods read every column, or take float64 distances to save on the screen.
  Methods methods = dataset.raw.sparse() != nullptr ? Methods::plain(ScreenKind::sparse) : chosen;
  methods.collapse = chosen.collapse;
  methods.sorted = !methods.boxes && dataset.rows() <= kMostSortedRows;
  return methods;
}

/// Those are the only warnings that a fit leaves in its result.
void warn_of_empty_clusters(Context& context, KMeansResult& fit) {
  for (const std::string& cause : std::exchange(fit.warnings, {}))
    warn(context, {.cause = cause, .few_clusters = true});
}

}  // namespace

KMeansResult kmeans(Context& context, const Dataset& dataset, int64_t k, const KMeansOptions& options,
                    double variance_share) {
  check_options(options, k, dataset.rows(), dataset.cols());
  Ranks alone;
  Shard shard(context, alone, dataset);
  return fit(shard, FitMemory(context, alone, dataset.raw.view(), k, options), k, options, methods_for(dataset),
             nullptr, variance_share);
}

FitStart begin_fit(Context& context, const Dataset& dataset, int64_t k, const KMeansOptions& options, int64_t start) {
  Ranks alone;
  Shard shard(context, alone, dataset);
  const FitMemory memory(context, alone, dataset.raw.view(), k, options);
  std::optional<Matrix<double>> centers = given_centers(context, options.initial_centers, k, shard.dataset());
  memory.claim(shard);
  if (computes_start(options)) centers = computed_start(shard, k, options, start);
  if (!centers && options.init == Init::random) centers = random_rows(shard, k, Random(options.seed, start));
  if (!centers) {
    const std::unique_ptr<Engine> engine = make_engine(shard, memory, k, options, methods_for(dataset));
    centers = engine->seeds(shard, {k, candidates_of(options, k), Random(options.seed, start)}, {});
    engine->complete_seeds(*centers);
  }
  return {shard.dataset(), total_weight(context, dataset, alone.summer()), stopping_rule(shard, options), *centers};
}

KMeansResult kmeans(Ranks& ranks, FitInput input, int64_t k, const KMeansOptions& options, const Methods& methods) {
  const Execution execution = execution_for(ranks, options.execution);
  Context context(execution, "checking");
  Extent extent = agree_on_extent(ranks, input, options.weights, ranks.size() > 1 ? hash_options(k, options) : 0);
  check_options(options, k, extent.total_rows, extent.own.cols());
  if (computes_start(options) && (ranks.size() > 1 || input.source != nullptr)) {
    refuse_start(options.init, text("which needs all the rows in memory, and they are ",
                                    ranks.size() > 1 ? "spread over ranks" : "streamed"));
  }
  context.tune_for(shape_kind(extent.total_rows, extent.own.cols(), k));
  // A start that is computed reads the rows on the host, and again and again.
  if (input.source == nullptr) {
    extent.own = computes_start(options) ? context.on_host(extent.own) : reachable(context, extent.own);
  }
  FitMemory memory(context, ranks, extent.own, k, options);
  if (input.source != nullptr) input.chunk_rows = memory.plan_chunks(input.chunk_rows);
  std::unique_ptr<DeviceEngine> device;
  const auto check_on_device = [&](const Dataset& dataset) {
    device = std::make_unique<DeviceEngine>(context, dataset, k, candidates_of(options, k), methods);
    return device->check(extent.first_row);
  };
  Shard shard(context, ranks, input, extent, options.metric, options.weights,
              context.on_gpu() ? check_on_device : Shard::CheckRows());
  KMeansResult best = fit(shard, memory, k, options, methods, std::move(device));
  warn_of_empty_clusters(context, best);
  return context.finish(std::move(best));
}

KMeansResult kmeans(const MatrixView& data, int64_t k, const KMeansOptions& options, const Methods& methods) {
  Ranks alone;
  return kmeans(alone, data, k, options, methods);
}

}  // namespace detail

KMeansResult kmeans(RowSource& data, int64_t k, const KMeansOptions& options) {
  detail::Ranks alone;
  return detail::kmeans(alone, data, k, options);
}

KMeansResult kmeans(const SparseView& data, int64_t k, const KMeansOptions& options) {
  using namespace detail;
  Context outer(options.execution, "checking");
  if (computes_start(options)) refuse_start(options.init, "which sparse rows do not take");
  return run_on_host(outer, [&](Context& context) {
    auto best = kmeans(context, SparseDataset(context, data, options.metric, options.weights).dataset(), k, options);
    warn_of_empty_clusters(context, best);
    return best;
  });
}

KMeansResult kmeans(const MatrixView& data, int64_t k, const KMeansOptions& options) {
  return detail::kmeans(data, k, options, detail::Methods::from_environment());
}

}  // namespace nearkit
