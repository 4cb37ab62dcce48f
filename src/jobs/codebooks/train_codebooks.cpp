#include "data/checks.h"
#include "jobs/codebooks/slices.h"
#include "jobs/kmeans/kmeans.h"
#include "jobs/kmeans/many_fits.h"
#include "jobs/kmeans/options.h"
#include "nearkit/codebooks.h"
#include "runtime/warning.h"

namespace nearkit {
namespace detail {
namespace {

constexpr size_t kMostWarnings = 10;

/// Fits one slice within the allowance, of which it needs `least` bytes. The result has no labels.
KMeansResult fit_slice(Context& context, const Allowance& allowance, int64_t least, const Dataset& slice, int64_t k,
                       const CodebookOptions& options) {
  Context inner(context, allowance);
  // In place, each pass would take a cache line and a page table entry for a few values.
  Storage<std::byte> copy;
  const bool copied = inner.fits(2 * dense_bytes(slice) + least) && inner.optional_memory(dense_bytes(slice));
  const Dataset own =
      valid_dataset(inner, (copied ? dense_copy(inner, slice, copy) : slice).raw.view(), options.weights);
  KMeansResult fit = kmeans(inner, own, k,
                            {.init = options.init,
                             .candidates = options.candidates,
                             .n_init = options.n_init,
                             .max_iter = options.max_iter,
                             .min_improvement = options.min_improvement,
                             .tol = options.tol,
                             .seed = options.seed});
  fit.labels = std::vector<int32_t>();
  return fit;
}

void warn_of_slices(Context& context, const std::vector<KMeansResult>& fits) {
  size_t warned = 0;
  for (size_t slice = 0; slice < fits.size(); ++slice) {
    if (fits[slice].warnings.empty() || ++warned > kMostWarnings) continue;
    for (const std::string& warning : fits[slice].warnings) {
      context.warn(worded({{}, text("subspace ", slice, ": ", warning), WarningLog::fields(warning).kind}));
    }
  }
  if (warned > kMostWarnings) context.warn(text("in all, ", warned, " subspaces have warnings"));
}

}  // namespace
}  // namespace detail

CodebookResult train_codebooks(const MatrixView& data, int64_t subspaces, int64_t k, const CodebookOptions& options) {
  using namespace detail;
  Context context(options.execution, "codebooks");
  check_shape("data", data);
  const int64_t width = slice_width(data.cols(), subspaces);
  if (k < 1 || k > std::min(data.rows(), kMostCodes)) {
    refuse_value("k", k, "but must be from 1 to ", data.rows() < kMostCodes ? "the number of rows, " : "",
                 std::min(data.rows(), kMostCodes));
  }
  if (is_computed(options.init)) refuse_start(options.init, "which codebooks do not take");
  context.tune_for(shape_kind(data.rows(), width, k));
  const Dataset dataset = make_dataset(context, data, Metric::l2, options.weights);

  const int workers = context.workers();
  const auto columns = [&](int64_t slice) {
    return dataset.collapsed(context.target(), slice_of(data, slice, width), nullptr);
  };
  const auto least = [&](int threads) { return least_fit_bytes(columns(0), data.rows(), k, threads); };
  // The centers are held twice while the result is put together, and each has a count.
  claim_memory(context, dataset, 0, center_bytes(2, subspaces * k, width + 1));
  context.require_memory(least(workers));
  context.release_memory(least(workers));
  const int64_t room = std::max(context.optional_room(), least(workers));

  // The fits that would leave threads idle at the end take turns on all of them.
  const int64_t lone = context.on_gpu() || 2 * least(1) > room / workers ? 0 : subspaces / workers * workers;
  std::vector<KMeansResult> fits(subspaces);
  const auto fit = [&](int64_t slice, int threads, int64_t memory) {
    fits[slice] = within_limit(context.memory_limit(), [&] {
      return fit_slice(context, {.threads = threads, .memory = memory}, least(threads), columns(slice), k, options);
    });
  };
  fit_side_by_side(context, lone, {"codebooks", 0, subspaces},
                   [&](int64_t slice, int) { fit(slice, 1, room / workers); });
  for (int64_t slice = lone; slice < subspaces; ++slice) {
    context.report({"codebooks", slice, subspaces});
    // The limit would hold for a device too, where the promise does not apply.
    fit(slice, workers, context.on_gpu() && context.memory_limit() == 0 ? 0 : room);
  }

  CodebookResult result;
  result.centers = {subspaces * k, width};
  result.centers.values.reserve(k * data.cols());
  for (const KMeansResult& one : fits) {
    result.centers.values.insert(result.centers.values.end(), one.centers.values.begin(), one.centers.values.end());
    result.inertias.push_back(one.inertia);
    result.iterations.push_back(one.iterations);
  }
  warn_of_slices(context, fits);
  return context.finish(std::move(result));
}

}  // namespace nearkit
