#include "neighbors/top_lists.h"

#include <limits>

namespace nearkit::detail {

TopLists::TopLists(Target host, const Base& base, const Dataset& queries, int64_t k)
    : base_(base),
      queries_(queries),
      distances_(host, base.dataset.raw, base.metric()),
      result_(empty_lists(queries.rows(), k)) {}

NearestResult TopLists::empty_lists(int64_t queries, int64_t k) {
  NearestResult lists;
  lists.indices = {queries, k, std::vector<int64_t>(queries * k, -1)};
  lists.distances = {queries, k, std::vector<double>(queries * k, std::numeric_limits<double>::infinity())};
  return lists;
}

void TopLists::confirm(int64_t query, int64_t begin, Picks positions, Scratch& scratch) {
  const int64_t cols = base_.cols();
  queries_.raw.fetch(query, scratch.query.reserve(cols), scratch.rows);
  const double sign = base_.metric() == Metric::dot ? -1 : 1;
  std::unique_lock lock(locks_[query % locks_.size()]);
  const double last = result_.distances(query, k() - 1);
  lock.unlock();

  scratch.found.clear();
  double* distances = scratch.distances.reserve(kMaxBlockRows);
  for (size_t first = 0; first < positions.size(); first += kMaxBlockRows) {
    const Picks part = positions.subspan(first, std::min<size_t>(kMaxBlockRows, positions.size() - first));
    distances_(begin, part, Array::matrix(scratch.query.data(), 1, cols), zeros(std::ssize(part)).data(), distances,
               scratch.rows);
    for (size_t i = 0; i < part.size(); ++i) {
      if (sign * distances[i] <= last) scratch.found.push_back({sign * distances[i], begin + part[i]});
    }
  }
  merge(query, scratch.found);
}

void TopLists::merge(int64_t query, std::vector<Neighbor>& found) {
  if (found.empty()) return;
  if (std::ssize(found) > k()) {
    std::nth_element(found.begin(), found.begin() + k() - 1, found.end());
    found.resize(k());
  }
  std::sort(found.begin(), found.end());

  const std::lock_guard lock(locks_[query % locks_.size()]);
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
