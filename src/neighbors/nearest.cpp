#include "neighbors/nearest.h"

#include "data/checks.h"
#include "data/convert.h"
#include "neighbors/search.h"
#include "neighbors/tree_search.h"
#include "runtime/preparation.h"

namespace nearkit {
namespace detail {
namespace {

NearestResult search(Context& context, const Base& base, std::span<const Slab> slabs,
                     const std::optional<PointTree>& tree, const MatrixView& query_view, int64_t k,
                     const Methods& methods) {
  const Dataset queries = named_dataset(context, "queries", query_view, base.metric());
  // Each thread may hold a query, its distances to k rows and those that it found among them.
  const int64_t workers = std::min<int64_t>(context.workers(), ceil_div(queries.rows() * base.rows(), 4096));
  claim_memory(context, base.dataset, 0, 16 * queries.rows() * k + workers * (8 * base.cols() + 36 * k));
  if (auto found = search_tree(context, base, tree, query_view, k, methods)) return context.finish(std::move(*found));
  TopLists lists(context.target(), base, queries, k);
  search_base(context, lists, slabs, methods);
  return context.finish(lists.take());
}

/// A dense copy of checked rows, in the type that their distances are taken in.
Dataset copy_of(Context& context, const Dataset& dataset, Storage<std::byte>& room) {
  const ElementType type = dataset.raw.type();
  const int64_t row_bytes = dataset.cols() * element_size(type);
  context.require_memory(dataset.rows() * row_bytes);
  std::byte* rows = room.reserve(dataset.rows() * row_bytes);
  context.for_blocks(dataset.rows(), dataset.raw.tile_rows(), [&](const Block& block, int) {
    convert_rows(dataset.raw.view(), block.begin, block.size, type, rows + block.begin * row_bytes);
  });
  return dataset.collapsed(context.target(),
                           {rows, type, dataset.rows(), dataset.cols(), row_bytes, element_size(type)}, nullptr);
}

}  // namespace

NearestResult nearest(const MatrixView& base, const MatrixView& queries, const NearestOptions& options,
                      const Methods& methods) {
  Context context(options.execution, "nearest");
  check_search(base, queries, options.k);
  return search(context, Base(named_dataset(context, "base", base, options.metric)), {}, {}, queries, options.k,
                methods);
}

}  // namespace detail

NearestResult nearest(const MatrixView& base, const MatrixView& queries, const NearestOptions& options) {
  return detail::nearest(base, queries, options, detail::Methods::from_environment());
}

struct SearchIndex::State {
  State(detail::Context& context, const MatrixView& view, Metric metric)
      : base(detail::copy_of(context, detail::named_dataset(context, "base", view, metric), rows)),
        tree(detail::prepare_tree(context, base, detail::Methods::from_environment())),
        slabs(tree ? std::vector<detail::Slab>()
                   : detail::prepare_slabs(context, base, detail::Methods::from_environment())),
        preparation(context) {}

  detail::Storage<std::byte> rows;
  detail::Base base;
  std::optional<detail::PointTree> tree;  // In place of the slabs.
  std::vector<detail::Slab> slabs;
  detail::Preparation preparation;
};

SearchIndex::SearchIndex(const MatrixView& base, const SearchIndexOptions& options) {
  detail::Context context(options.execution, "index");
  state_ = std::make_shared<const State>(context, base, options.metric);
}

NearestResult SearchIndex::search(const MatrixView& queries, const SearchOptions& options) const {
  return state_->preparation.run(options.execution, "nearest", [&](detail::Context& context) {
    detail::check_search(base(), queries, options.k);
    return detail::search(context, state_->base, state_->slabs, state_->tree, queries, options.k,
                          detail::Methods::from_environment());
  });
}

MatrixView SearchIndex::base() const { return state_->base.dataset.raw.view(); }

Metric SearchIndex::metric() const { return state_->base.metric(); }

}  // namespace nearkit
