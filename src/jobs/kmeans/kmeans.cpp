#include "jobs/kmeans/kmeans.h"

#include <map>

#include "data/memory.h"
#include "data/sparse_rows.h"
#include "jobs/kmeans/checkpoint.h"
#include "jobs/kmeans/hierarchical.h"
#include "jobs/kmeans/host_partition.h"
#include "runtime/environment.h"
#include "runtime/fault.h"
#include "runtime/resources.h"

namespace nearkit {
namespace detail {
namespace {

/// What a streamed fit keeps for each row: in all, in the sampler and for a label. The rest is for seeding's lists.
constexpr int64_t kStreamedRowBytes = 24, kSamplerRowBytes = 9, kLabelBytes = 4;

/// What it may keep besides, without the centers.
constexpr int64_t kStreamedOtherBytes = 16 << 20;

/// The threads' blocks are parts of one chunk, so a further thread adds only its lists and its own small sums.
constexpr int64_t kThreadBytes = 512 << 10;

/// Before the values have been seen, the sums are taken to have this many limbs, which few data exceed.
constexpr int64_t kLikelyLimbs = 4;

/// The limbs of values that span all of float64, in up to 2^30 rows.
constexpr int64_t kMostLimbs = 66;

bool starts_in_two_levels(const KMeansOptions& options) {
  return options.init == Init::hierarchical && options.initial_centers.rows() == 0;
}

void check_options(const KMeansOptions& options, int64_t k, int64_t rows) {
  const auto require = [](bool holds, std::string_view name, auto value, std::string_view rule) {
    if (!holds) refuse_value(name, value, "but must be ", rule);
  };
  if (k < 1 || k > rows) refuse_value("k", k, "but must be from 1 to the number of rows, ", rows);
  require(k <= 1 << 30, "k", k, "at most 2^30");
  require(options.init >= Init::kmeans_plusplus && options.init <= Init::hierarchical, "init",
          static_cast<int>(options.init), "kmeans_plusplus, random or hierarchical");
  require(options.candidates >= 0 && options.candidates <= kMaxCandidates, "candidates", options.candidates,
          "from 0 to 32");
  require(options.n_init >= 1, "n_init", options.n_init, "at least 1");
  require(options.max_iter >= 0, "max_iter", options.max_iter, "at least 0");
  require(options.min_improvement >= 0 && std::isfinite(options.min_improvement), "min_improvement",
          options.min_improvement, "finite and at least 0");
  require(options.tol >= 0 && std::isfinite(options.tol), "tol", options.tol, "finite and at least 0");
  require(options.checkpoint.every_seconds >= 0, "checkpoint.every_seconds", options.checkpoint.every_seconds,
          "at least 0");
}

std::optional<Matrix<double>> given_centers(Context& context, const MatrixView& view, int64_t k, Dataset& dataset) {
  if (view.rows() == 0) return std::nullopt;
  if (view.rows() != k) refuse("initial_centers", "there are ", view.rows(), " rows, but k is ", k);
  Matrix<double> centers = admit_centers(context, "initial_centers", view, dataset);
  return dataset.metric == Metric::cosine ? unit_centers(context.target(), centers) : std::move(centers);
}

/// The mean over the columns of the points' variance. For `tol`, weights play no part, as in scikit-learn.
double mean_variance(Shard& shard, bool weighted = false) {
  Context& context = shard.context();
  const SumOverRanks sum = shard.ranks().summer();
  const auto as_points = [&](const Dataset& rows) {
    Dataset points = points_of(rows);
    if (!weighted) points.weights = Weights(context, {}, rows.rows());
    return points;
  };
  Dataset points = as_points(shard.dataset());
  Storage<int32_t> labels;
  ClusterSums sums(context, summands_of(points), 1);
  shard.for_each([&](const Dataset& chunk, int64_t) {
    points = as_points(chunk);
    sums.update(labels.reserve(chunk.rows(), 0), nullptr);
  });
  sums.combine(sums, sum);

  Matrix<double> mean{1, points.cols(), std::vector<double>(points.cols())};
  double count = 0;
  Storage<double> scratch;
  sums.read(ClusterSums::Read::means, zeros(1), &count, mean.values.data(), scratch);
  count = std::ldexp(count, points.weights.exponent());
  ExactSum squares;
  shard.for_each([&](const Dataset& chunk, int64_t) {
    squares.merge(sum_of_distances(context, as_points(chunk), mean, labels.data()));
  });
  return unscale_inertia(points, squares.combined(sum).value(points)) / count / static_cast<double>(points.cols());
}

/// Rows of little or no weight can dominate the variance that scales tol, and so stop a fit that has hardly begun. Such
/// a fit is made again by this rule. The rows are read only where the limit is large beside the clusters' own spread.
std::optional<StoppingRule> weighted_rule(Shard& shard, StoppingRule rule, double tol, const KMeansResult& fit) {
  const double limit = rule.squared_movement.value_or(0);
  if (!fit.converged || limit <= fit.scores.back() / static_cast<double>(fit.centers.cols) / 100) return std::nullopt;
  rule.squared_movement = tol * mean_variance(shard, true);
  return limit > 10 * *rule.squared_movement ? std::optional(rule) : std::nullopt;
}

/// Ranks on one machine divide its CPUs, unless they were told how many threads to use.
Execution execution_for(const Ranks& ranks, Execution execution) {
  if (execution.threads == 0 && ranks.on_machine() > 1 && environment("NEARKIT_THREADS").empty()) {
    execution.threads = usable_cpus(ranks.on_machine());
  }
  return execution;
}

/// The memory that a fit cannot do without.
class Needs {
 public:
  Needs(Context& context, const Ranks& ranks, const MatrixView& own, int64_t k, const KMeansOptions& options)
      : context_(context),
        own_(own),
        k_(k),
        seeded_(options.initial_centers.rows() == 0),
        best_labels_(seeded_ && options.n_init > 1 ? kLabelBytes : 0),
        sums_(ranks.size() > 1 ? 2 : 1),
        // A checkpoint holds up to two sets of centers: as they came, as they are kept, and as they are written.
        copies_(options.checkpoint.save || !options.checkpoint.saved.empty() ? kFitCopies + 2 * 3 : kFitCopies) {}

  [[nodiscard]] int64_t list_row_bytes() const { return kStreamedRowBytes - kSamplerRowBytes - best_labels_; }

  /// Chooses the rows of a chunk. A limit that is sure to be too small is refused now, and not after a long pass.
  int64_t plan_chunks(int64_t forced_rows) {
    forced_rows_ = forced_rows;
    streamed_ = true;
    const auto sums = [&](int64_t limbs) { return ClusterSums::bytes(k_, own_.cols(), limbs, limbs); };
    const int64_t rows = chunk_rows(sums(kLikelyLimbs));
    if (context_.memory_limit() > 0 && streamed_bytes(sums(1), rows) > context_.memory_limit()) {
      // Where it makes little difference, the refusal names a limit that will do whatever the values are.
      const int64_t likely = streamed_bytes(sums(kLikelyLimbs), rows), most = streamed_bytes(sums(kMostLimbs), rows);
      context_.require_memory(most < 2 * likely ? most : likely);
    }
    return rows;
  }

  void claim(Shard& shard) const {
    const int64_t sums = ClusterSums::bytes(summands_of(shard.dataset()), k_);
    if (!shard.in_memory()) {
      // So the room of many threads comes out of seeding's lists.
      context_.cap_memory(own_.rows() * kStreamedRowBytes + kStreamedOtherBytes + cluster_bytes(sums));
      const int64_t rows = streamed_ ? chunk_rows(sums) : 0;
      if (streamed_ && own_.rows() > 0) shard.set_chunk_rows(rows);
      return context_.require_memory(streamed_bytes(sums, rows));
    }
    claim_memory(context_, shard.dataset(), (seeded_ ? kSeedingRowBytes : HostPartition::kRowBytes) + best_labels_,
                 cluster_bytes(sums));
  }

 private:
  [[nodiscard]] int64_t cluster_bytes(int64_t sums) const {
    return sums_ * sums + fit_center_bytes(copies_, k_, own_.cols());
  }

  [[nodiscard]] int64_t chunk_row_bytes() const { return 2 * own_.row_stride_bytes() + 2 * kLabelBytes; }

  [[nodiscard]] int64_t chunk_rows(int64_t sums) const {
    if (forced_rows_ > 0) return forced_rows_;
    return choose_chunk_rows(context_, own_.rows(), chunk_row_bytes(), 2 * kChunkBytes, streamed_bytes(sums, 0));
  }

  [[nodiscard]] int64_t streamed_bytes(int64_t sums, int64_t chunk_rows) const {
    return own_.rows() * ((seeded_ ? kSamplerRowBytes : kLabelBytes) + best_labels_) + cluster_bytes(sums) +
           chunk_rows * chunk_row_bytes() +
           std::min(scratch_bytes(context_.workers(), own_.rows(), own_.cols()),
                    kChunkBytes + (context_.workers() - 1) * kThreadBytes);
  }

  Context& context_;
  MatrixView own_;
  int64_t k_;
  bool seeded_, streamed_ = false;
  int64_t best_labels_, sums_, copies_, forced_rows_ = 0;
};

Matrix<double> seed_centers(Shard& shard, Engine& engine, int64_t k, const KMeansOptions& options, int64_t start,
                            SeedingState from, Checkpoints& checkpoints) {
  const Random random(options.seed, start);
  if (options.init == Init::random) return random_rows(shard, k, random);
  const int candidates = options.candidates > 0 ? options.candidates : default_candidates(k);
  if (!shard.context().on_gpu() || !shard.in_memory()) {
    return kmeans_plusplus(shard, engine, k, candidates, random, std::move(from), &checkpoints);
  }
  // A device's distances may differ in their last bits, so its seeding is not saved, and a CPU's is finished by one.
  const auto host = from.seeds.rows > 0 ? host_engine(shard.context(), shard.dataset(), k, {}, 0) : nullptr;
  return kmeans_plusplus(shard, host ? *host : engine, k, candidates, random, std::move(from), nullptr);
}

/// The centers of the starts that are still to begin, if they are hierarchical. They come before the engine, which
/// takes what memory it finds.
std::map<int64_t, Matrix<double>> early_starts(Shard& shard, int64_t k, const KMeansOptions& options,
                                               const FitState& saved) {
  std::map<int64_t, Matrix<double>> starts;
  if (!starts_in_two_levels(options)) return starts;
  const int64_t first = saved.start + (saved.lloyd.centers.rows > 0 ? 1 : 0);
  shard.context().require_memory(
      center_bytes(std::max<int64_t>(options.n_init - first - 1, 0), k, shard.dataset().cols()));
  for (int64_t start = first; start < options.n_init; ++start) {
    starts[start] =
        hierarchical_centers(shard.context(), shard.dataset(), k, options.candidates, Random(options.seed, start));
  }
  return starts;
}

KMeansResult fit(Shard& shard, const Needs& needs, int64_t k, const KMeansOptions& options, const Methods& methods) {
  Context& context = shard.context();
  Dataset& dataset = shard.dataset();
  const std::optional<Matrix<double>> given = given_centers(context, options.initial_centers, k, dataset);
  const double weight = total_weight(context, dataset, shard.ranks().summer());
  if (weight == 0) refuse("weights", "all ", dataset.total_rows, " are 0");

  const int starts = given ? 1 : options.n_init;
  if (starts != options.n_init) context.warn(text("n_init is ", options.n_init, ", but given centers make one start"));
  needs.claim(shard);
  Checkpoints checkpoints(shard, k, options);

  StoppingRule rule{options.max_iter, options.min_improvement};
  if (options.tol > 0) rule.squared_movement = options.tol * mean_variance(shard);
  FitState saved = checkpoints.take_saved();
  std::map<int64_t, Matrix<double>> early = early_starts(shard, k, options, saved);
  const std::unique_ptr<Engine> engine = !shard.in_memory() ? streamed_engine(shard, methods, needs.list_row_bytes())
                                         : context.on_gpu()
                                             ? device_engine(context, dataset, k, methods)
                                             : host_engine(context, dataset, k, methods, options.max_iter);
  const auto iterate = [&](LloydState state, const std::function<void(const LloydState&)>& labelled) {
    const auto run = [&](LloydState from, const StoppingRule& until) {
      const std::unique_ptr<Partition> partition = joint_partition(shard, engine->partition(from.centers));
      return lloyd(context, dataset, weight, *partition, std::move(from), until, labelled);
    };
    if (options.tol == 0 || !dataset.weights.given()) return run(std::move(state), rule);
    KMeansResult result = run(state, rule);
    const std::optional<StoppingRule> stricter = weighted_rule(shard, rule, options.tol, result);
    if (!stricter) return result;
    result = {};
    return run(std::move(state), *stricter);
  };

  KMeansResult best = saved.start > 0 ? iterate(std::move(saved.best), {}) : KMeansResult{};
  for (int64_t start = saved.start; start < starts; ++start) {
    LloydState state = std::exchange(saved.lloyd, {});
    if (early.contains(start)) state = {.centers = std::move(early[start])};
    if (state.centers.rows == 0) {
      state.centers =
          given ? *given
                : seed_centers(shard, *engine, k, options, start, std::exchange(saved.seeding, {}), checkpoints);
    }
    KMeansResult result = iterate(std::move(state), [&](const LloydState& now) { checkpoints.offer(now); });
    const bool is_best = start == 0 || result.inertia < best.inertia;
    if (is_best) best = std::move(result);
    checkpoints.finish_start(is_best, start + 1 == starts);
  }
  return best;
}

}  // namespace

KMeansResult kmeans(Context& context, const Dataset& dataset, int64_t k, const KMeansOptions& options) {
  check_options(options, k, dataset.rows());
  Ranks alone;
  Shard shard(context, alone, dataset);
  // The other methods read every column, or take float64 distances to save on the screen.
  const Methods methods =
      dataset.raw.sparse() != nullptr ? Methods::plain(ScreenKind::sparse) : Methods::from_environment();
  return fit(shard, Needs(context, alone, dataset.raw.view(), k, options), k, options, methods);
}

KMeansResult kmeans(Ranks& ranks, FitInput input, int64_t k, const KMeansOptions& options, const Methods& methods) {
  const Execution execution = execution_for(ranks, options.execution);
  Context context(execution, "checking");
  const Extent extent = agree_on_extent(ranks, input, options.weights, ranks.size() > 1 ? hash_options(k, options) : 0);
  check_options(options, k, extent.total_rows);
  if (starts_in_two_levels(options) && (ranks.size() > 1 || input.source != nullptr)) {
    refuse_value("init", "hierarchical", "which needs all the rows in memory, and they are ",
                 ranks.size() > 1 ? "spread over ranks" : "streamed");
  }
  context.tune_for(shape_kind(extent.total_rows, extent.own.cols(), k));
  Needs needs(context, ranks, extent.own, k, options);
  if (input.source != nullptr) input.chunk_rows = needs.plan_chunks(input.chunk_rows);
  Shard shard(context, ranks, input, extent, options.metric, options.weights);
  KMeansResult best = fit(shard, needs, k, options, methods);
  for (std::string& warning : best.warnings) context.warn(std::move(warning));
  best = context.finish(std::move(best));
  if (input.source != nullptr && context.on_gpu()) {
    best.warnings.emplace_back("streamed rows are fitted on the CPU");
    best.target = context.target().name();
  }
  return best;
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
  if (starts_in_two_levels(options)) refuse_value("init", "hierarchical", "which sparse rows do not take");
  return run_on_host(outer, [&](Context& context) {
    return kmeans(context, SparseDataset(context, data, options.metric, options.weights).dataset(), k, options);
  });
}

KMeansResult kmeans(const MatrixView& data, int64_t k, const KMeansOptions& options) {
  return detail::kmeans(data, k, options, detail::Methods::from_environment());
}

}  // namespace nearkit
