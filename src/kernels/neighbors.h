// The kernels that pick and weigh neighbours in few dimensions. They take whole tiles of queries, as (row, col).
#pragma once

#include "kernels/kernel.h"

namespace nearkit::detail::kernels {

struct ShortestDistances {
  static constexpr auto& kRows = table::shortest_distances;
  In<double, 2> queries, candidates;
  In<int64_t, 2> groups;
  Scalar<int32_t> most_panels;
  In<double, 1> last_distances;
  In<int32_t, 1> last_positions;
  Scalar<int32_t> resume;
  Out<double, 2> distances;
  Out<int32_t, 2> positions;
};

struct WeighedNeighbors {
  In<double, 2> distances;
  In<int32_t, 2> positions;
  In<double, 2> values;
  Scalar<double> power;
};

struct WeightedMeans {
  static constexpr auto& kRows = table::weighted_means;
  WeighedNeighbors neighbors;
  Out<double, 2> means;
};

struct WeightedVotes {
  static constexpr auto& kRows = table::weighted_votes;
  WeighedNeighbors neighbors;
  Scalar<double> slack;
  Out<double, 1> winners;
};

}  // namespace nearkit::detail::kernels
