// The kernels that pick and weigh neighbours.
#pragma once

#include "kernels/kernel.h"

namespace nearkit::detail::kernels {

/// Of pairs of a query and a node of an R-tree. The variants are "leaves" and "boxes".
struct NodeDistances {
  static constexpr auto& kRows = table::node_distances;
  In<RowType, 3> nodes;
  In<int32_t, 1> node_index;
  In<double, 2> queries;
  In<int32_t, 1> query_index;
  In<double, 1> limits;
  Out<double, 2> distances;  // (lane, pair)
  Out<uint32_t, 1> near;
};

/// Takes whole panels of what ScoresWide wrote.
struct ColumnMinima {
  static constexpr auto& kRows = table::column_minima;
  In<float, 2> scores;
  In<float, 1> offsets;
  Out<float, 1> minima;
};

/// This and the kernels that weigh take whole tiles of queries, as (row, col).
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
