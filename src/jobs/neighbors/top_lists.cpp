#include "jobs/neighbors/top_lists.h"

#include <limits>

#include "runtime/large_vector.h"

namespace nearkit::detail {

NearestResult TopLists::empty_lists(Context& context, int64_t queries, int64_t k, NearestResult room) {
  NearestResult lists = std::move(room);
  lists.indices.rows = lists.distances.rows = queries;
  lists.indices.cols = lists.distances.cols = k;
  lists.indices.values.clear();
  lists.distances.values.clear();
  resize_large(context, lists.indices.values, queries * k, int64_t{-1});
  resize_large(context, lists.distances.values, queries * k, std::numeric_limits<double>::infinity());
  return lists;
}

void TopLists::insert(NearestResult& lists, int64_t query, std::span<const Neighbor> found) {
  const int64_t k = lists.indices.cols;
  double* keys = &lists.distances(query, 0);
  int64_t* indices = &lists.indices(query, 0);
  const auto held = [&](int64_t i) { return Neighbor{keys[i], indices[i]}; };
  if (indices[0] < 0) {
    for (int64_t i = 0; i < std::min(k, std::ssize(found)); ++i)
      std::tie(keys[i], indices[i]) = std::pair(found[i].key, found[i].index);
    return;
  }
  // Each new row that is nearer than the last one kept pushes that out. The rest is merged from the back, in place.
  int64_t fresh = 0;
  while (fresh < std::ssize(found) && found[fresh] < held(k - 1 - fresh)) ++fresh;
  for (int64_t at = k - 1, kept = k - fresh; fresh > 0; --at) {
    const Neighbor next = kept > 0 && found[fresh - 1] < held(kept - 1) ? held(--kept) : found[--fresh];
    keys[at] = next.key;
    indices[at] = next.index;
  }
}

NearestResult TopLists::finish(NearestResult lists, Metric metric) {
  if (metric != Metric::dot) return lists;
  for (double& key : lists.distances.values) key = reported(key, metric);
  return lists;
}

}  // namespace nearkit::detail
