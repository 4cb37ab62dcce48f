#include "kmeans/kmeans.h"

#include "data/checks.h"
#include "kmeans/engine.h"
#include "kmeans/host_partition.h"
#include "kmeans/lloyd.h"
#include "kmeans/seeding.h"
#include "nearkit/error.h"
#include "runtime/text.h"

namespace nearkit {
namespace detail {
namespace {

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
}

std::optional<Matrix<double>> given_centers(Context& context, const MatrixView& view, int64_t k, Dataset& dataset) {
  if (view.data() == nullptr && view.rows() == 0) return std::nullopt;
  if (view.rows() != k) throw InvalidInput(text("initial_centers: there are ", view.rows(), " rows, but k is ", k));
  Matrix<double> centers = admit_centers(context, "initial_centers", view, dataset);
  return dataset.metric == Metric::cosine ? unit_centers(context.target(), centers) : std::move(centers);
}

/// The mean over the columns of the points' variance. Weights play no part, as in scikit-learn.
double mean_variance(Context& context, const Dataset& dataset) {
  Dataset points = dataset;
  points.metric = Metric::l2;
  points.raw = dataset.points;
  points.weights = Weights(context, {}, dataset.rows());
  const Storage<int32_t> labels(dataset.rows(), 0);
  ClusterSums sums(context, summands_of(points), 1);
  sums.update(labels.data(), nullptr);

  Matrix<double> mean{1, dataset.cols(), std::vector<double>(dataset.cols())};
  double count = 0;
  Storage<double> scratch;
  sums.read(ClusterSums::Read::means, zeros(1), &count, mean.values.data(), scratch);
  return unscale_inertia(points, scaled_inertia(context, points, mean, labels.data())) / count /
         static_cast<double>(dataset.cols());
}

}  // namespace

KMeansResult kmeans(const MatrixView& data, int64_t k, const KMeansOptions& options, const Methods& methods) {
  Context context(options.execution, "checking");
  check_shape("data", data);
  check_options(options, k, data.rows());
  Dataset dataset = make_dataset(context, data, options.metric, options.weights);
  const std::optional<Matrix<double>> given = given_centers(context, options.initial_centers, k, dataset);
  const double weight = total_weight(context, dataset);
  if (weight == 0) throw InvalidInput(text("weights: all ", data.rows(), " are 0"));

  const int starts = given ? 1 : options.n_init;
  if (starts != options.n_init) context.warn(text("n_init is ", options.n_init, ", but given centers make one start"));
  const int64_t row_bytes = (given ? HostPartition::kRowBytes : kSeedingRowBytes) + (starts > 1 ? 4 : 0);
  claim_memory(context, dataset, row_bytes,
               ClusterSums::bytes(summands_of(dataset), k) + 5 * k * (data.cols() + 2) * 8);

  StoppingRule rule{options.max_iter, options.min_improvement};
  if (options.tol > 0) rule.squared_movement = options.tol * mean_variance(context, dataset);
  const std::unique_ptr<Engine> engine = context.on_gpu()
                                             ? device_engine(context, dataset, k, methods)
                                             : host_engine(context, dataset, k, methods, options.max_iter > 0);

  KMeansResult best;
  for (int start = 0; start < starts; ++start) {
    Random random(options.seed, start);
    const int candidates = options.candidates > 0 ? options.candidates : default_candidates(k);
    Matrix<double> centers = given                          ? *given
                             : options.init == Init::random ? random_rows(context, dataset, k, random)
                                                            : engine->seed(candidates, random);
    const std::unique_ptr<Partition> partition = engine->partition(centers);
    KMeansResult fit = lloyd(context, dataset, weight, *partition, std::move(centers), rule);
    if (start == 0 || fit.inertia < best.inertia) best = std::move(fit);
  }
  for (std::string& warning : best.warnings) context.warn(std::move(warning));
  return context.finish(std::move(best));
}

}  // namespace detail

KMeansResult kmeans(const MatrixView& data, int64_t k, const KMeansOptions& options) {
  return detail::kmeans(data, k, options, detail::Methods::from_environment());
}

}  // namespace nearkit
