#include "kmeans/kmeans.h"

#include <thread>

#include "kmeans/checkpoint.h"
#include "kmeans/host_partition.h"
#include "nearkit/error.h"
#include "runtime/cpu_count.h"
#include "runtime/environment.h"
#include "runtime/text.h"

namespace nearkit {
namespace detail {
namespace {

/// What a streamed fit keeps for each row: in all, in the lottery and for a label. The rest is for seeding's lists.
constexpr int64_t kStreamedRowBytes = 24, kLotteryRowBytes = 9, kLabelBytes = 4;

/// What it may keep besides, without the centers.
constexpr int64_t kStreamedOtherBytes = 16 << 20;

/// The threads' blocks are parts of one chunk, so a further thread adds only its lists and its own small sums.
constexpr int64_t kThreadBytes = 512 << 10;

/// Before the values have been seen, the sums are taken to have this many limbs, which few data exceed.
constexpr int64_t kLikelyLimbs = 4;

void check_options(const KMeansOptions& options, int64_t k, int64_t rows) {
  const auto require = [](bool holds, std::string_view name, auto value, std::string_view rule) {
    if (!holds) throw InvalidInput(text(name, " is ", value, ", but must be ", rule));
  };
  if (k < 1 || k > rows) throw InvalidInput(text("k is ", k, ", but must be from 1 to the number of rows, ", rows));
  require(k <= 1 << 30, "k", k, "at most 2^30");
  require(options.init == Init::kmeans_plusplus || options.init == Init::random, "init", static_cast<int>(options.init),
          "kmeans_plusplus or random");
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
  if (view.data() == nullptr && view.rows() == 0) return std::nullopt;
  if (view.rows() != k) throw InvalidInput(text("initial_centers: there are ", view.rows(), " rows, but k is ", k));
  Matrix<double> centers = admit_centers(context, "initial_centers", view, dataset);
  return dataset.metric == Metric::cosine ? unit_centers(context.target(), centers) : std::move(centers);
}

/// The mean over the columns of the points' variance. Weights play no part, as in scikit-learn.
double mean_variance(Share& share) {
  Context& context = share.context();
  const SumOverRanks sum = share.ranks().summer();
  const auto unweighted = [&](const Dataset& rows) {
    Dataset points = points_of(rows);
    points.weights = Weights(context, {}, rows.rows());
    return points;
  };
  Dataset points = unweighted(share.dataset());
  Storage<int32_t> labels;
  ClusterSums sums(context, summands_of(points), 1);
  share.for_each([&](const Dataset& chunk, int64_t) {
    points = unweighted(chunk);
    sums.update(labels.reserve(chunk.rows(), 0), nullptr);
  });
  sums.combine(sums, sum);

  Matrix<double> mean{1, points.cols(), std::vector<double>(points.cols())};
  double count = 0;
  Storage<double> scratch;
  sums.read(ClusterSums::Read::means, zeros(1), &count, mean.values.data(), scratch);
  ExactSum squares;
  share.for_each([&](const Dataset& chunk, int64_t) {
    squares.merge(sum_of_distances(context, unweighted(chunk), mean, labels.data()));
  });
  return unscale_inertia(points, squares.combined(sum).value(points)) / count / static_cast<double>(points.cols());
}

/// Ranks on one machine divide its CPUs, unless they were told how many threads to use.
Execution execution_for(const Ranks& ranks, Execution execution) {
  if (execution.threads == 0 && ranks.on_machine() > 1 && environment("NEARKIT_THREADS").empty()) {
    const int each = static_cast<int>(std::thread::hardware_concurrency()) / ranks.on_machine();
    execution.threads = std::clamp(each, 1, usable_cpus());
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
        copies_(options.checkpoint.save || !options.checkpoint.saved.empty() ? 11 : 5) {}

  [[nodiscard]] int64_t list_row_bytes() const { return kStreamedRowBytes - kLotteryRowBytes - best_labels_; }

  /// Chooses the rows of a chunk. A limit that is sure to be too small is refused now, and not after a long pass.
  int64_t plan_chunks(int64_t forced_rows) {
    const int64_t row_bytes = 2 * own_.row_stride_bytes() + 2 * kLabelBytes;
    const auto with_limbs = [&](int64_t limbs) { return streamed_bytes(k_ * 8 * (limbs * (own_.cols() + 1) + 3)); };
    const int64_t rows = forced_rows > 0 ? forced_rows
                                         : choose_chunk_rows(context_, own_.rows(), row_bytes, 2 * kChunkBytes,
                                                             with_limbs(kLikelyLimbs));
    chunk_bytes_ = rows * row_bytes;
    if (context_.memory_limit() > 0 && with_limbs(1) > context_.memory_limit()) {
      context_.require_memory(with_limbs(kLikelyLimbs));
    }
    return rows;
  }

  void claim(Share& share) const {
    const int64_t sums = ClusterSums::bytes(summands_of(share.dataset()), k_);
    if (!share.in_memory()) {
      // So the room of many threads comes out of seeding's lists.
      context_.cap_memory(own_.rows() * kStreamedRowBytes + kStreamedOtherBytes + center_bytes(sums));
      return context_.require_memory(streamed_bytes(sums));
    }
    claim_memory(context_, share.dataset(), (seeded_ ? kSeedingRowBytes : HostPartition::kRowBytes) + best_labels_,
                 center_bytes(sums));
  }

 private:
  [[nodiscard]] int64_t center_bytes(int64_t sums) const { return sums_ * sums + copies_ * k_ * (own_.cols() + 2) * 8; }

  [[nodiscard]] int64_t streamed_bytes(int64_t sums) const {
    return own_.rows() * ((seeded_ ? kLotteryRowBytes : kLabelBytes) + best_labels_) + center_bytes(sums) +
           chunk_bytes_ +
           std::min(scratch_bytes(context_, own_.rows(), own_.cols()),
                    kChunkBytes + (context_.workers() - 1) * kThreadBytes);
  }

  Context& context_;
  MatrixView own_;
  int64_t k_;
  bool seeded_;
  int64_t best_labels_, sums_, copies_, chunk_bytes_ = 0;
};

Matrix<double> seed_centers(Share& share, Engine& engine, int64_t k, const KMeansOptions& options, int64_t start,
                            SeedingState from, Checkpoints& checkpoints) {
  const Random random(options.seed, start);
  if (options.init == Init::random) return random_rows(share, k, random);
  const int candidates = options.candidates > 0 ? options.candidates : default_candidates(k);
  if (!share.context().on_gpu() || !share.in_memory()) {
    return kmeans_plusplus(share, engine, k, candidates, random, std::move(from), &checkpoints);
  }
  // A device's distances may differ in their last bits, so its seeding is not saved, and a CPU's is finished by one.
  const auto host = from.seeds.rows > 0 ? host_engine(share.context(), share.dataset(), k, {}, false) : nullptr;
  return kmeans_plusplus(share, host ? *host : engine, k, candidates, random, std::move(from), nullptr);
}

}  // namespace

KMeansResult kmeans(Ranks& ranks, FitInput input, int64_t k, const KMeansOptions& options, const Methods& methods) {
  const Execution execution = execution_for(ranks, options.execution);
  Context context(execution, "checking");
  const Extent extent = agree_on_extent(ranks, input, options.weights, ranks.size() > 1 ? hash_options(k, options) : 0);
  check_options(options, k, extent.total_rows);
  Needs needs(context, ranks, extent.own, k, options);
  if (input.source != nullptr) input.chunk_rows = needs.plan_chunks(input.chunk_rows);
  Share share(context, ranks, input, extent, options.metric, options.weights);
  Dataset& dataset = share.dataset();
  const std::optional<Matrix<double>> given = given_centers(context, options.initial_centers, k, dataset);
  const double weight = total_weight(context, dataset, ranks.summer());
  if (weight == 0) throw InvalidInput(text("weights: all ", dataset.total_rows, " are 0"));

  const int starts = given ? 1 : options.n_init;
  if (starts != options.n_init) context.warn(text("n_init is ", options.n_init, ", but given centers make one start"));
  needs.claim(share);
  Checkpoints checkpoints(share, k, options);

  StoppingRule rule{options.max_iter, options.min_improvement};
  if (options.tol > 0) rule.squared_movement = options.tol * mean_variance(share);
  const std::unique_ptr<Engine> engine = !share.in_memory() ? streamed_engine(share, methods, needs.list_row_bytes())
                                         : context.on_gpu()
                                             ? device_engine(context, dataset, k, methods)
                                             : host_engine(context, dataset, k, methods, options.max_iter > 0);
  const auto iterate = [&](LloydState state, const std::function<void(const LloydState&)>& labelled) {
    const std::unique_ptr<Partition> partition = joint_partition(share, engine->partition(state.centers));
    return lloyd(context, dataset, weight, *partition, std::move(state), rule, labelled);
  };

  FitState saved = checkpoints.take_saved();
  KMeansResult best = saved.start > 0 ? iterate(std::move(saved.best), {}) : KMeansResult{};
  for (int64_t start = saved.start; start < starts; ++start) {
    LloydState state = std::exchange(saved.lloyd, {});
    if (state.centers.rows == 0) {
      state.centers =
          given ? *given
                : seed_centers(share, *engine, k, options, start, std::exchange(saved.seeding, {}), checkpoints);
    }
    KMeansResult result = iterate(std::move(state), [&](const LloydState& now) { checkpoints.offer(now); });
    const bool is_best = start == 0 || result.inertia < best.inertia;
    if (is_best) best = std::move(result);
    checkpoints.finish_start(is_best, start + 1 == starts);
  }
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

KMeansResult kmeans(const MatrixView& data, int64_t k, const KMeansOptions& options) {
  return detail::kmeans(data, k, options, detail::Methods::from_environment());
}

}  // namespace nearkit
