#include "jobs/neighbors/top_lists.h"

#include <limits>

#include "runtime/large_vector.h"

namespace nearkit::detail {

TopLists::TopLists(Context& context, const Base& base, const Dataset& queries, int64_t k, NearestResult room)
    : base_(base),
      queries_(queries),
      distances_(context.target(), base.dataset.raw, base.metric()),
      result_(empty_lists(context, queries.rows(), k, std::move(room))) {}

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

void TopLists::confirm(int64_t query, int64_t begin, Indices positions, Scratch& scratch) {
  const int64_t cols = base_.cols();
  queries_.raw.fetch(query, scratch.query.reserve(cols), scratch.rows);
  const double sign = base_.metric() == Metric::dot ? -1 : 1;
  std::unique_lock lock(locks_[query % locks_.size()]);
  scratch.found.reset(k(), {result_.distances(query, k() - 1), INT64_MAX});
  lock.unlock();

  double* distances = scratch.distances.reserve(kMaxBlockRows);
  for (size_t first = 0; first < positions.size(); first += kMaxBlockRows) {
    const Indices part = positions.subspan(first, std::min<size_t>(kMaxBlockRows, positions.size() - first));
    distances_(begin, part, Array::matrix(scratch.query.data(), 1, cols), zeros(std::ssize(part)).data(), distances,
               scratch.rows);
    for (size_t i = 0; i < part.size(); ++i) {
      const Neighbor neighbor{sign * distances[i], begin + part[i]};
      if (neighbor < scratch.found.cutoff()) scratch.found.add(neighbor);
    }
  }
  const std::span<const Neighbor> found = scratch.found.sorted();
  if (found.empty()) return;
  lock.lock();
  insert(result_, query, found);
}

void TopLists::insert(NearestResult& lists, int64_t query, std::span<const Neighbor> found) {
  const int64_t k = lists.indices.cols;
  double* keys = &lists.distances(query, 0);
  int64_t* indices = &lists.indices(query, 0);
  const auto held = [&](int64_t i) { return Neighbor{keys[i], indices[i]}; };
  // Each new row that is nearer than the last one kept pushes that out. The rest is merged from the back, in place.
  int64_t fresh = 0;
  while (fresh < std::ssize(found) && found[fresh] < held(k - 1 - fresh)) ++fresh;
  for (int64_t at = k - 1, kept = k - fresh; fresh > 0; --at) {
    const Neighbor next = kept > 0 && found[fresh - 1] < held(kept - 1) ? held(--kept) : found[--fresh];
    keys[at] = next.key;
    indices[at] = next.index;
  }
}

void TopLists::report(Context& context) const {
  context.report({"nearest", pairs_done_ / base_.rows(), queries_.rows()});
}

NearestResult TopLists::take() { return finish(take_keys(), base_.metric()); }

NearestResult TopLists::finish(NearestResult lists, Metric metric) {
  if (metric == Metric::l2) return lists;
  for (double& key : lists.distances.values) key = metric == Metric::dot ? -key : std::max(key, 0.0);
  return lists;
}

}  // namespace nearkit::detail
