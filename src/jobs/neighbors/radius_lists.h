// Each query's rows within a radius.
#pragma once

#include <vector>

#include "jobs/neighbors/neighbor_lists.h"
#include "nearkit/nearest.h"

namespace nearkit::detail {

class RadiusLists final : public NeighborLists {
 public:
  /// A list grows by doubling, and is then copied to the result.
  static constexpr int64_t kPairBytes = 3 * kBytes<Neighbor>;
  static constexpr int64_t kQueryBytes = kBytes<std::vector<Neighbor>, int64_t> + 16;  // With the heap's own word.

  /// What a search throws when it finds more pairs than the lists may hold.
  struct TooMany {
    int64_t found, least;  // The pairs that were found, and those that there are at least.
    int64_t sample = 0;    // The pairs among which they were found, or 0 for a search that was under way.
  };

  RadiusLists(Context& context, const SearchInput& input, double radius, int64_t most_pairs)
      : NeighborLists(context, input, SearchGoal::within(input.base.metric() == Metric::dot ? -radius : radius)),
        most_pairs_(most_pairs),
        lists_(input.queries.rows()) {}

  WithinResult take(Context& context);

 private:
  void store(int64_t query, std::span<const Neighbor> found) override;

  int64_t most_pairs_;
  std::atomic<int64_t> pairs_ = 0;
  std::vector<std::vector<Neighbor>> lists_;
};

}  // namespace nearkit::detail
