// Every sparse row's distance to every center.
#include <cmath>
#include <numeric>

#include "data/checks.h"
#include "data/distances.h"
#include "data/sparse/sparse_distances.h"
#include "data/sparse/sparse_repeats.h"
#include "jobs/neighbors/sparse_search.h"
#include "kernels/panels.h"
#include "search/methods.h"

namespace nearkit::detail {
namespace {

/// A task takes one center, and so many rows that what it prepares for that does not count.
void measure_by_entries(Context& context, const Dataset& data, const Matrix<double>& centers, Matrix<double>& out) {
  constexpr int kTaskRows = 1 << 14;
  const int64_t k = centers.rows;
  const int64_t parts = std::max(ceil_div(data.rows(), kTaskRows), ceil_div(context.workers(), k));
  const auto task_rows = static_cast<int>(ceil_div(data.rows(), parts));
  std::vector<int32_t> picks(task_rows), labels(task_rows);
  std::iota(picks.begin(), picks.end(), 0);
  const Distances distances(context.target(), data.raw, data.metric);
  PerWorker<std::pair<Storage<double>, RowScratch>> workers(context);
  context.parallel(ceil_div(data.rows(), task_rows) * k, [&](int64_t task, int worker) {
    const Block block = block_at(task / k, data.rows(), task_rows);
    double* found = workers[worker].first.reserve(block.size);
    distances(block.begin, Indices(picks).first(block.size), Array::matrix(&centers(task % k, 0), 1, centers.cols),
              labels.data(), found, workers[worker].second);
    for (int i = 0; i < block.size; ++i)
      out(block.begin + i, task % k) = data.metric == Metric::l2 ? std::sqrt(found[i]) : found[i];
  });
}

void measure_written_out(Context& context, const Dataset& data, const Matrix<double>& centers, Matrix<double>& out) {
  const Kernel<kernels::DifferenceMatrix> kernel(context.target(), ElementType::float64, order_variant(data.cols()));
  Storage<double> packed;
  const Array panels = pack_float64_panels(as_array(centers), kernel.parameter("panel"), packed);
  PerWorker<Storage<double>> tiles(context);
  context.for_blocks(data.rows(), std::max(data.raw.tile_rows(), 8), [&](const Block& block, int worker) {
    const Array rows = Array::matrix(tiles[worker].reserve(block.size * data.cols()), block.size, data.cols());
    data.raw.sparse()->write_out(block.begin, {}, rows);
    kernel({rows, panels, Array::matrix(&out(block.begin, 0), block.size, out.cols)});
    for (double& distance : std::span(&out(block.begin, 0), block.size * out.cols)) distance = std::sqrt(distance);
  });
}

}  // namespace

PairwiseResult sparse_transform(const SparseView& data, const MatrixView& centers, const PairwiseOptions& options) {
  Context outer(options.execution, "pairwise_distances");
  return run_on_host(outer, [&](Context& context) {
    SparseDataset all(context, data, options.metric, {});
    const Matrix<double> exact = admit_centers(context, "centers", centers, all.dataset());
    const int64_t count = all.dataset().rows(), k = exact.rows;
    check_result_size("distances", count, k);
    context.require_memory((count + 2 * exact.cols) * k * kBytes<double>);
    auto repeats = SparseRepeats::find(context, all.dataset(), Methods::from_environment().collapse);
    if (repeats && !context.optional_memory(repeats->dataset().rows() * k * kBytes<double>)) repeats.reset();
    const Dataset& rows = repeats ? repeats->dataset() : all.dataset();

    PairwiseResult result;
    result.distances = {count, k};
    std::vector<double>& values = result.distances.values;
    resize_large(context, values, rows.rows() * k);
    const bool by_entries = rows.metric == Metric::cosine || (is_thin(rows.raw) && rows.rows() >= kLeastLeapingRows);
    (by_entries ? measure_by_entries : measure_written_out)(context, rows, exact, result.distances);
    if (repeats) values = repeats->expand(context, values.data(), k);
    return result;
  });
}

}  // namespace nearkit::detail
