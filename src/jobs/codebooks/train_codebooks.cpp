#include "data/checks.h"
#include "jobs/codebooks/slices.h"
#include "jobs/kmeans/kmeans.h"
#include "jobs/kmeans/many_fits.h"
#include "jobs/kmeans/options.h"
#include "nearkit/codebooks.h"

namespace nearkit {
namespace detail {
namespace {

/// Fits one slice within the allowance, of which it needs `least` bytes.
KMeansResult fit_slice(Context& context, const Allowance& allowance, int64_t least, const Dataset& slice, int64_t k,
                       const CodebookOptions& options) {
  Context inner(context, allowance);
  // In place, each pass would take a cache line and a page table entry for a few values.
  Storage<std::byte> copy;
  const bool copied = inner.fits(2 * dense_bytes(slice) + least) && inner.optional_memory(dense_bytes(slice));
  const Dataset own =
      valid_dataset(inner, (copied ? dense_copy(inner, slice, copy) : slice).raw.view(), options.weights);
  return kmeans(inner, own, k, fit_options(options));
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

  const auto columns = [&](int64_t slice) {
    return dataset.collapsed(context.target(), slice_of(dataset.raw.view(), slice, width), nullptr);
  };
  const auto least = [&](int threads) { return least_fit_bytes(columns(0), data.rows(), k, threads); };
  claim_memory(context, dataset, 0, center_bytes(1, subspaces * k, width + 1));
  const int64_t room = room_for_fits(context, least(context.workers()));

  CodebookResult result;
  result.centers = {subspaces * k, width, std::vector<double>(k * data.cols())};
  result.inertias.resize(subspaces);
  result.iterations.resize(subspaces);
  FitWarnings warnings;
  const std::vector<FitSize> sizes(subspaces, {data.rows(), width, k, 2 * least(1)});
  fit_many(context, "codebooks", sizes, room, [&](int64_t slice, const Allowance& allowance, int) {
    KMeansResult fit = fit_slice(context, allowance, least(allowance.threads), columns(slice), k, options);
    std::ranges::copy(fit.centers.values, &result.centers(slice * k, 0));
    result.inertias[slice] = fit.inertia;
    result.iterations[slice] = fit.iterations;
    warnings.add(slice, std::move(fit.warnings));
  });
  warnings.pass_on(context, "subspace");
  return context.finish(std::move(result));
}

}  // namespace nearkit
