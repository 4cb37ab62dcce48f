#include "jobs/kmeans/options.h"

#include <cmath>

#include "jobs/kmeans/seeding/seed_rounds.h"
#include "runtime/fault.h"

namespace nearkit::detail {

void check_options(const KMeansOptions& options, int64_t k, int64_t rows, int64_t cols) {
  const auto require = [](bool holds, std::string_view name, auto value, std::string_view rule) {
    if (!holds) refuse_value(name, value, "but must be ", rule);
  };
  if (k < 1 || k > rows) refuse_value("k", k, "but must be from 1 to the number of rows, ", rows);
  require(k <= 1 << 30, "k", k, "at most 2^30");
  require(options.init >= Init::kmeans_plusplus && options.init <= Init::optimal, "init",
          static_cast<int>(options.init), "kmeans_plusplus, random, hierarchical or optimal");
  require(options.candidates >= 0 && options.candidates <= kMaxCandidates, "candidates", options.candidates,
          "from 0 to 32");
  require(options.n_init >= 1, "n_init", options.n_init, "at least 1");
  require(options.max_iter >= 0, "max_iter", options.max_iter, "at least 0");
  require(options.min_improvement >= 0 && std::isfinite(options.min_improvement), "min_improvement",
          options.min_improvement, "finite and at least 0");
  require(options.tol >= 0 && std::isfinite(options.tol), "tol", options.tol, "finite and at least 0");
  require(options.checkpoint.every_seconds >= 0, "checkpoint.every_seconds", options.checkpoint.every_seconds,
          "at least 0");
  if (options.init != Init::optimal || !computes_start(options)) return;
  if (cols != 1) refuse_start(options.init, text("which needs one column, and there are ", cols));
  if (options.metric == Metric::cosine) refuse_start(options.init, "which needs the metric l2");
  if (rows >= INT32_MAX) refuse_start(options.init, "which needs fewer than 2^31 - 1 rows");
}

std::optional<Matrix<double>> given_centers(Context& context, const MatrixView& view, int64_t k, Dataset& dataset) {
  if (view.rows() == 0) return std::nullopt;
  if (view.rows() != k) refuse("initial_centers", "there are ", view.rows(), " rows, but k is ", k);
  Matrix<double> centers = admit_centers(context, "initial_centers", view, dataset);
  return dataset.metric == Metric::cosine ? unit_centers(context.target(), centers) : std::move(centers);
}

void refuse_start(Init computed, std::string_view reason) {
  refuse_value("init", computed == Init::optimal ? "optimal" : "hierarchical", reason);
}

}  // namespace nearkit::detail
