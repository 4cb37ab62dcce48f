// A few queries at a time are written out, and take the centers' place in the screen of sparse rows.
#include "jobs/neighbors/sparse_search.h"

#include "data/memory.h"
#include "data/sparse/sparse_rows.h"
#include "jobs/neighbors/nearest.h"
#include "jobs/neighbors/sweep/sweep.h"
#include "jobs/neighbors/within.h"
#include "search/host/sparse_screen.h"

namespace nearkit::detail {
namespace {

constexpr int64_t kMostQueries = 32, kPartValues = 1 << 21;

struct Worker {
  std::array<int32_t, kMaxBlockRows> hopeful, near;
  NeighborLists::Scratch scratch;
};

/// The rows of a block that are within the limit of any query.
Indices hopeful_rows(const Block& block, const LowerBounds& bounds, std::span<const float> limits, Worker& worker) {
  size_t count = 0;
  for (int32_t row = 0; row < block.size; ++row) {
    const float* lower = bounds.values + row * bounds.row_stride;
    int32_t any = 0;
    for (size_t i = 0; i < limits.size(); ++i) any |= -static_cast<int32_t>(lower[i] <= limits[i]);
    worker.hopeful[count] = row;
    count += any & 1;
  }
  return Indices(worker.hopeful).first(count);
}

/// Confirms those of a block's rows whose lower bounds, which lie `stride` apart, are within the query's limit.
void confirm_near(NeighborLists& lists, const Frame& frame, int64_t query, const Block& block, Indices rows,
                  const float* lower, int64_t stride, Worker& worker) {
  const auto is_near = [&] {
    return [=, limit = lists.reach(query, frame)](int32_t i) { return lower[i * stride] <= limit; };
  };
  std::span near(worker.near.begin(), std::ranges::copy_if(rows, worker.near.begin(), is_near()).out);
  // The likeliest rows go first, and then rule out most of the others. One of them may be the query's own.
  if (const int64_t likeliest = lists.k() + 1; !lists.by_radius() && std::ssize(near) > 2 * likeliest) {
    std::ranges::nth_element(near, near.begin() + likeliest, {}, [&](int32_t i) { return lower[i * stride]; });
    lists.confirm(query, block.begin, near.first(likeliest), worker.scratch);
    near = near.subspan(likeliest);
    near = near.first(near.size() - std::ranges::remove_if(near, std::not_fn(is_near())).size());
  }
  lists.confirm(query, block.begin, near, worker.scratch);
}

auto run_search(const SparseSearch& search, const auto& job) {
  Context outer(search.execution, "nearest");
  return run_on_host(outer, [&](Context& context) {
    SparseDataset rows(context, search.base, search.metric, {});
    const Base base(rows.dataset());
    const auto with = [&](const Dataset& queries) {
      check_query_width(base.dataset.raw.view(), queries.raw.view());
      return job(context, {base, queries});
    };
    if (const auto* dense = std::get_if<MatrixView>(&search.queries)) {
      return with(named_dataset(context, "queries", *dense, search.metric));
    }
    if (const auto* sparse = std::get_if<SparseView>(&search.queries)) {
      return with(SparseDataset(context, *sparse, search.metric, {}).dataset());
    }
    return job(context, {base, base.dataset, Mask(base.rows()), 0});
  });
}

const Methods kOnlySweep{.collapse = false, .tree = false};

}  // namespace

void sparse_sweep(Context& context, NeighborLists& lists) {
  const Dataset& queries = lists.queries();
  Dataset base = lists.base().dataset;
  base.coordinate_bound = std::max(base.coordinate_bound, queries.coordinate_bound);
  const Frame frame(base, true);
  SparseScreen screen(context, base, frame);
  const int64_t step = std::clamp<int64_t>(kPartValues / base.cols(), 1, std::min(kMostQueries, queries.rows()));
  context.require_memory(center_bytes(2, step, base.cols()));
  PerWorker<Worker> workers(context);
  Matrix<double> part{0, base.cols()};
  for (int64_t first = 0; first < queries.rows(); first += step) {
    lists.report(context);
    part.rows = std::min(step, queries.rows() - first);
    part.values.resize(part.rows * part.cols);
    for (int64_t i = 0; i < part.rows; ++i) queries.points.fetch(first + i, &part(i, 0), workers[0].scratch.rows);
    const Groups groups(part.rows);
    screen.set_centers(part, groups);
    context.for_blocks(base.rows(), kMaxBlockRows, [&](const Block& block, int worker) {
      screen.load(block, all_rows(block.size), worker);
      const LowerBounds bounds = screen.lower_bounds(all_rows(block.size), groups.range(0), worker);
      std::array<float, kMostQueries> limits{};
      for (int64_t i = 0; i < part.rows; ++i) limits[i] = lists.reach(first + i, frame);
      const Indices rows = hopeful_rows(block, bounds, std::span(limits).first(part.rows), workers[worker]);
      for (int64_t i = 0; i < part.rows; ++i) {
        confirm_near(lists, frame, first + i, block, rows, bounds.values + i, bounds.row_stride, workers[worker]);
      }
    });
    lists.count_pairs(part.rows * base.rows());
  }
}

NearestResult sparse_nearest(const SparseSearch& search, int64_t k) {
  return run_search(search, [&](Context& context, const SearchInput& input) {
    check_search(input.base.dataset.raw.view(),
                 input.first_own ? std::nullopt : std::optional(input.queries.raw.view()), k);
    return nearest(context, input, {}, k, kOnlySweep);
  });
}

WithinResult sparse_within(const SparseSearch& search, double radius) {
  return run_search(search, [&](Context& context, const SearchInput& input) {
    const RadiusSearch by_radius{std::nullopt, radius, {}, {}, kOnlySweep};
    check_search(input.base.dataset.raw.view(), search.metric, by_radius);
    return within(context, input, {}, by_radius);
  });
}

}  // namespace nearkit::detail
