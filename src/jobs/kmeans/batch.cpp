// Separate fits of a list of problems. All are checked before any is fitted.
#include <numeric>

#include "data/checks.h"
#include "jobs/kmeans/many_fits.h"
#include "jobs/kmeans/optimal.h"
#include "jobs/kmeans/options.h"
#include "jobs/kmeans/stacked_fits.h"
#include "runtime/large_vector.h"
#include "search/pairs/dataset.h"

namespace nearkit {
namespace detail {
namespace {

class Batch {
 public:
  Batch(Context& context, std::span<const KMeansProblem> problems, int64_t k, const KMeansOptions& options)
      : context_(context), problems_(problems), k_(k), cols_(problems[0].data.cols()), options_(options) {}

  KMeansBatchResult run() {
    const int64_t count = std::ssize(problems_);
    check_options(options_, 1, 1, cols_);
    check_center_metric(options_.metric);
    context_.require_memory(count * kBytes<FitSize, int64_t, int64_t>);
    for (int64_t i = 0; context_.on_gpu() && i < count; ++i) naming_problem(i, [&] { for_gpu_.push_back(place(i)); });
    std::vector<FitSize> sizes(count);
    PerWorker<int64_t> neediest(context_);
    context_.parallel(
        count, [&](int64_t i, int worker) { naming_problem(i, [&] { sizes[i] = check(i, neediest[worker]); }); });
    std::vector<int64_t> first_rows(count + 1);
    for (int64_t i = 0; i < count; ++i) first_rows[i + 1] = first_rows[i] + sizes[i].rows;
    for (int worker = 1; worker < neediest.size(); ++worker) neediest[0] = std::max(neediest[0], neediest[worker]);

    check_result_size("centers", count * k_, cols_);
    const MatrixView& first = problems_[0].data;
    context_.tune_for(shape_kind(first.rows(), cols_, k_));
    context_.cap_memory(promised_bytes(context_, first_rows.back(), cols_ * element_size(first.type())));
    const int64_t room = room_for_fits(context_, neediest[0]);

    KMeansBatchResult result;
    result.centers = {count * k_, cols_, std::vector<double>(count * k_ * cols_)};
    resize_large(context_, result.labels, first_rows.back());
    result.counts.resize(count * k_);
    result.inertias.resize(count);
    result.iterations.resize(count);
    result.converged.resize(count);
    FitWarnings warnings;
    const auto keep = [&](int64_t i, KMeansResult fit) {
      std::ranges::copy(fit.centers.values, &result.centers(i * k_, 0));
      std::ranges::copy(fit.labels, &result.labels[first_rows[i]]);
      std::ranges::copy(fit.counts, &result.counts[i * k_]);
      result.inertias[i] = fit.inertia;
      result.iterations[i] = fit.iterations;
      result.converged[i] = fit.converged ? 1 : 0;
      warnings.add(i, std::move(fit.warnings));
    };
    std::vector<int64_t> single(count);
    std::iota(single.begin(), single.end(), 0);
    if (context_.on_gpu())
      single = fit_stacks(context_, for_gpu_, k_, room, [&](int64_t i) { return options_of(i); }, keep);
    std::vector<FitSize> single_sizes(single.size());
    std::ranges::transform(single, single_sizes.begin(), [&](int64_t i) { return sizes[i]; });
    fit_many(context_, "kmeans_batch", single_sizes, room, [&](int64_t at, const Allowance& allowance, int) {
      Context inner(context_, allowance);
      const int64_t i = single[at];
      naming_problem(i, [&] { keep(i, kmeans(inner, dataset_of(inner, i), k_, options_of(i))); });
    });
    warnings.pass_on(context_, "problem");
    return result;
  }

 private:
  [[nodiscard]] const VectorView& weights_of(int64_t i) const {
    return problems_[i].weights.size() != 0 ? problems_[i].weights : options_.weights;
  }

  [[nodiscard]] Dataset dataset_of(Context& inner, int64_t i) const {
    return for_gpu_.empty() ? make_dataset(inner, problems_[i].data, options_.metric, weights_of(i)) : for_gpu_[i];
  }

  /// Rows on the device stay there, unless the host is to make their start.
  [[nodiscard]] Dataset place(int64_t i) const {
    const MatrixView& rows = problems_[i].data;
    check_shape("data", rows);
    if (!context_.on_device(rows.data()) || !suits_kernels(rows) || is_small_problem(rows) ||
        computes_start(options_of(i))) {
      return make_dataset(context_, rows, options_.metric, weights_of(i));
    }
    Dataset dataset = unchecked_dataset(context_, rows, options_.metric);
    dataset.include(DeviceDataset(context_, dataset, 1, {}, {}).check());
    dataset.weights = Weights(context_, weights_of(i), rows.rows());
    return dataset;
  }

  [[nodiscard]] KMeansOptions options_of(int64_t i) const {
    KMeansOptions own = options_;
    if (problems_[i].initial_centers.rows() != 0) own.initial_centers = problems_[i].initial_centers;
    return own;
  }

  /// Also raises `neediest` to what the problem takes on all the threads.
  FitSize check(int64_t i, int64_t& neediest) const {
    Context inner(context_, {.host_only = true});
    Dataset dataset = dataset_of(inner, i);
    const int64_t rows = dataset.rows();
    if (dataset.cols() != cols_) refuse("data", "there are ", dataset.cols(), " columns, but problem 0 has ", cols_);
    const KMeansOptions own = options_of(i);
    check_options(own, k_, rows, cols_);
    given_centers(inner, own.initial_centers, k_, dataset);
    if (dataset.weights.range().largest == 0) refuse("weights", "all ", rows, " are 0");

    const auto bytes = [&](int threads) {
      const int64_t least = least_fit_bytes(dataset, rows, k_, threads);
      if (!computes_start(own)) return least;
      // A hierarchical start copies rows for fits of its own, and keeps the centers of all its starts.
      return least + (own.init == Init::optimal
                          ? optimal_bytes(rows, k_)
                          : least + rows * (cols_ + 2) * kBytes<double> + center_bytes(own.n_init, k_, cols_));
    };
    neediest = std::max(neediest, bytes(context_.workers()));
    return {rows, cols_, k_, bytes(1)};
  }

  Context& context_;
  std::span<const KMeansProblem> problems_;
  int64_t k_, cols_;
  const KMeansOptions& options_;
  std::vector<Dataset> for_gpu_;  // Checked once, if the target is one.
};

}  // namespace
}  // namespace detail

KMeansBatchResult kmeans_batch(std::span<const KMeansProblem> problems, int64_t k, const KMeansOptions& options) {
  using namespace detail;
  Context context(options.execution, "checking");
  if (problems.empty()) refuse("problems", "there are none; at least one is needed");
  if (options.checkpoint.save || !options.checkpoint.saved.empty()) refuse("checkpoint", "a batch takes none");
  return context.finish(Batch(context, problems, k, options).run());
}

}  // namespace nearkit
