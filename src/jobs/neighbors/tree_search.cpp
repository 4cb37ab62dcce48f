#include "jobs/neighbors/tree_search.h"

#include "jobs/neighbors/top_lists.h"

namespace nearkit::detail {
namespace {

/// Building a tree takes about as long as sweeping the base for so many queries.
constexpr int64_t kLeastQueries = 256;
/// Where more of the base is asked for than one row in so many, a tree rules out too little.
constexpr int64_t kLeastRowsPerNeighbor = 4;

bool is_automatic(const Methods& methods) { return !methods.screen && !methods.bytes && !methods.direct; }

bool can_build(Context& context, const Base& base, int64_t further_bytes) {
  return base.metric() == Metric::l2 && base.cols() <= PointTree::kMostCols && base.rows() <= PointTree::kMostRows &&
         context.fits(PointTree::building_bytes(base.rows(), base.cols()) + further_bytes);
}

}  // namespace

std::optional<PointTree> prepare_tree(Context& context, const Base& base, const Methods& methods) {
  if (!is_automatic(methods) || !can_build(context, base, 0)) return std::nullopt;
  return PointTree(context, base.dataset.raw.view());
}

std::optional<NearestResult> search_tree(Context& context, const Base& base, const std::optional<PointTree>& prepared,
                                         const MatrixView& queries, int64_t k, const Methods& methods) {
  if (!is_automatic(methods) || k > base.rows() / kLeastRowsPerNeighbor) return std::nullopt;
  // The cap on optional memory does not grow with the threads, so only a caller's limit counts against theirs.
  const int64_t count = queries.rows(), bytes = context.memory_limit() > 0 ? PointTree::searching_bytes(context, k) : 0;
  if (prepared ? !context.fits(bytes) : count < kLeastQueries || !can_build(context, base, bytes)) return std::nullopt;

  const PointTree tree = prepared ? *prepared : PointTree(context, base.dataset.raw.view());
  NearestResult result = TopLists::empty_lists(context, count, k);
  tree.nearest(context, queries, k, result.indices.values.data(), result.distances.values.data());
  return result;
}

}  // namespace nearkit::detail
