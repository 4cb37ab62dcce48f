// From queries to the children of nodes of an R-tree.
#pragma once

#include "algorithms/distances.h"

namespace nearkit::algorithms {

/// A leaf holds its rows as nodes(lane, col, node). With `boxes`, a node holds the low and the high edge of each child
/// as nodes(lane, 2 col + edge, node).
struct NodeInputs {
  ImageParam nodes, node_index, queries, query_index, limits;
  bool boxes;
  int fanout;
};

/// distance(lane, row) is the float64 distance from query query_index(row) to a child of node node_index(row). Rounding
/// is monotonic, so no row in a box is nearer than the box. near(row) has a bit for each child within the query's
/// limit.
struct NodeDistances {
  Func sum{"sum"}, distance{"distance"}, bits{"bits"}, near{"near"};
  RDom cols, lanes;
};

inline NodeDistances node_distances(const NodeInputs& in) {
  NodeDistances s{.cols = RDom(0, extent(in.queries)), .lanes = RDom(0, in.fanout)};
  const Expr node = unsafe_promise_clamped(in.node_index(row), 0, extent(in.nodes, 2) - 1);
  const Expr query = unsafe_promise_clamped(in.query_index(row), 0, extent(in.queries, 1) - 1);
  const Expr x = in.queries(s.cols, query);
  const auto edge = [&](int which) { return f64(in.nodes(lane, 2 * s.cols + which, node)); };
  const Expr nearest = in.boxes ? min(max(x, edge(0)), edge(1)) : in.nodes(lane, s.cols, node);
  s.sum(lane, row) = f64(0);
  s.sum(lane, row) = strict_float(s.sum(lane, row) + squared_difference(nearest, x));
  s.distance(lane, row) = s.sum(lane, row);

  // A bit is as wide as a distance, so that one mask serves both.
  s.bits(row) += select(s.distance(s.lanes, row) <= in.limits(query), cast<int64_t>(1) << cast<uint64_t>(s.lanes), 0);
  s.near(row) = cast<uint32_t>(s.bits(row));
  return s;
}

}  // namespace nearkit::algorithms
