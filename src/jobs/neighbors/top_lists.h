// Each query's k nearest rows.
#pragma once

#include "jobs/neighbors/neighbor_lists.h"
#include "nearkit/nearest.h"

namespace nearkit::detail {

class TopLists final : public NeighborLists {
 public:
  static int64_t bytes(int64_t queries, int64_t k) { return queries * k * kBytes<Neighbor>; }

  /// The memory of `room` is used again.
  TopLists(Context& context, const SearchInput& input, int64_t k, NearestResult room = {})
      : NeighborLists(context, input, SearchGoal::nearest(k)),
        result_(empty_lists(context, input.queries.rows(), k, std::move(room))) {}

  NearestResult take() { return finish(std::move(result_), base().metric()); }

  // For a caller that merges the lists of several bases. Until finish(), a result's distances are keys.
  static NearestResult empty_lists(Context& context, int64_t queries, int64_t k, NearestResult room = {});
  static void insert(NearestResult& lists, int64_t query, std::span<const Neighbor> found);  // Sorted.
  static NearestResult finish(NearestResult lists, Metric metric);

 private:
  [[nodiscard]] double limit(int64_t query) const override { return result_.distances(query, k() - 1); }
  void store(int64_t query, std::span<const Neighbor> found) override { insert(result_, query, found); }

  NearestResult result_;
};

}  // namespace nearkit::detail
