#include "jobs/neighbors/nearest.h"

#include "data/checks.h"
#include "data/convert.h"
#include "data/memory.h"
#include "jobs/blocks/assign.h"
#include "jobs/neighbors/search.h"
#include "jobs/neighbors/tree_search.h"
#include "runtime/large_vector.h"
#include "sums/score.h"

namespace nearkit {
namespace detail {
namespace {

/// One neighbour in a small base is a label, and labelling keeps no lists. A tree does better on a larger base.
bool is_labelling(const Context& context, const Base& base, const Dataset& queries, int64_t k, const Methods& methods) {
  const int64_t most_rows = base.cols() <= PointTree::kMostCols ? 512 : 4096;
  return k == 1 && base.metric() != Metric::dot && base.rows() <= std::min(most_rows, queries.rows() / 4) &&
         !methods.screen && !methods.bytes && !methods.direct && !context.on_gpu() &&
         context.fits(queries.rows() * kBytes<int32_t> + center_bytes(kLabelingCopies, base.rows(), base.cols()));
}

NearestResult label(Context& context, const Base& base, Dataset queries) {
  const Matrix<double> centers = admit_centers(context, "base", base.dataset.raw.view(), queries);
  const std::vector<int32_t> labels = nearest_centers(context, queries, centers, {});
  NearestResult result;
  result.indices = {queries.rows(), 1};
  result.distances = {queries.rows(), 1};
  resize_large(context, result.indices.values, queries.rows());
  resize_large(context, result.distances.values, queries.rows());
  for_each_distance(context, queries, centers, labels.data(),
                    [&](const Block& block, std::span<const double> distances, int) {
                      std::copy_n(&labels[block.begin], block.size, &result.indices(block.begin, 0));
                      std::ranges::transform(distances, &result.distances(block.begin, 0),
                                             [](double distance) { return std::max(distance, 0.0); });
                    });
  return result;
}

NearestResult search(Context& context, const Base& base, std::span<const PackedBase> ranges,
                     const std::optional<PointTree>& tree, const Dataset& queries, int64_t k, const Methods& methods) {
  // A thread is started for so many pairs.
  const int64_t busy = 4096 * int64_t{context.workers()};
  const int64_t workers = ceil_div(std::min(std::min(queries.rows(), busy) * std::min(base.rows(), busy), busy), 4096);
  claim_memory(context, base.dataset, 0,
               TopLists::bytes(queries.rows(), k) + workers * TopLists::scratch_bytes(base.cols(), k));
  if (is_labelling(context, base, queries, k, methods)) return label(context, base, queries);
  if (auto found = search_tree(context, base, tree, queries.raw.view(), k, methods)) return std::move(*found);
  TopLists lists(context, base, queries, k);
  search_base(context, lists, ranges, methods);
  return lists.take();
}

/// The same for any number of queries, since another kind's schedules might not read the packed rows.
ShapeKind index_kind(const MatrixView& base) { return shape_kind(INT64_MAX, base.cols(), base.rows()); }

Dataset copy_of(Context& context, const Dataset& dataset, Storage<std::byte>& room) {
  context.require_memory(dense_bytes(dataset));
  return dense_copy(context, dataset, room);
}

}  // namespace

NearestResult nearest(const MatrixView& base, const MatrixView& queries, const NearestOptions& options,
                      const Methods& methods) {
  Context context(options.execution, "nearest");
  check_search(base, queries, options.k);
  context.tune_for(shape_kind(queries.rows(), base.cols(), base.rows()));
  const Base checked(named_dataset(context, "base", base, options.metric));
  return context.finish(
      search(context, checked, {}, {}, named_dataset(context, "queries", queries, options.metric), options.k, methods));
}

PreparedBase::PreparedBase(Context& context, const Dataset& checked)
    : base_(copy_of(context, checked, rows_)), tree_(prepare_tree(context, base_, Methods::from_environment())) {
  if (!tree_) ranges_ = pack_base(context, base_, Methods::from_environment());
}

NearestResult PreparedBase::search(Context& context, const Dataset& queries, int64_t k) const {
  return detail::search(context, base_, ranges_, tree_, queries, k, Methods::from_environment());
}

}  // namespace detail

NearestResult nearest(const MatrixView& base, const MatrixView& queries, const NearestOptions& options) {
  return detail::nearest(base, queries, options, detail::Methods::from_environment());
}

SearchIndex::SearchIndex(const MatrixView& base, const SearchIndexOptions& options) {
  detail::Context context(options.execution, "index");
  context.tune_for(detail::index_kind(base));
  state_ = std::make_shared<const State>(context, base, options.metric);
}

NearestResult SearchIndex::search(const MatrixView& queries, const SearchOptions& options) const {
  return state_->preparation.run(options.execution, "nearest", [&](detail::Context& context) {
    detail::check_search(base(), queries, options.k);
    context.tune_for(detail::index_kind(base()));
    return context.finish(
        state_->search(context, detail::named_dataset(context, "queries", queries, metric()), options.k));
  });
}

MatrixView SearchIndex::base() const { return state_->dataset().raw.view(); }

Metric SearchIndex::metric() const { return state_->dataset().metric; }

}  // namespace nearkit
