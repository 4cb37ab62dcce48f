#include "check/recipes.h"

namespace nearkit::check {
namespace {

/// The shape's rows are the pairs, and its centers the nodes.
Case node_case(Setup& s) {
  const int64_t pairs = s.shape.rows, cols = 1 + (s.shape.cols - 1) % 16, fanout = s.kernel.parameter("fanout");
  const int64_t edges = s.variant == "boxes" ? 2 : 1;
  const Tensor nodes(s.type, {fanout, edges * cols, s.shape.centers});
  for (int64_t i = 0; i < fanout * cols * s.shape.centers; ++i) {
    const double a = s.value(s.type), b = s.value(s.type);
    nodes.set(std::min(a, b), i % fanout, i / fanout % cols * edges, i / fanout / cols);
    nodes.set(std::max(a, b), i % fanout, i / fanout % cols * edges + edges - 1, i / fanout / cols);
  }
  const Tensor node_index = s.labels(), query_index = s.row_list(), queries = s.data(float64, cols, s.stored_rows());
  const auto distance = [=](int64_t query, int64_t node, int64_t lane) {
    return ordered_sum(cols, false, [&](int64_t col) {
      const double x = queries(col, query);
      return square(std::clamp(x, nodes(lane, edges * col, node), nodes(lane, edges * col + edges - 1, node)) - x);
    });
  };
  // So that some distances are exactly at the limit.
  const Tensor limits = Tensor(float64, {s.stored_rows()}).fill([&](int64_t query) {
    return distance(query, node_index.at<int32_t>(query % pairs), s.below(fanout));
  });
  const Tensor distances(float64, {fanout, pairs}), near(uint32, {pairs});

  const auto compare = [=](Tally& tally) {
    for (int64_t pair = 0; pair < pairs; ++pair) {
      const int32_t query = query_index.at<int32_t>(pair);
      int64_t bits = 0;
      for (int64_t lane = 0; lane < fanout; ++lane) {
        const double expected = distance(query, node_index.at<int32_t>(pair), lane);
        tally.same_bits(distances(lane, pair), expected, "distances", lane, pair);
        if (expected <= limits(query)) bits |= int64_t{1} << lane;
      }
      tally.same_integer(near.at<uint32_t>(pair), bits, "near", pair);
    }
  };
  const Call call = s.call(nodes, node_index, queries, query_index, limits).into(distances, near);
  return {call, {Unit::float64_operations, (1 + 2 * edges) * cols * fanout * pairs}, compare};
}

Case column_case(Setup& s) {
  const int64_t rows = s.shape.rows, cols = round_up(s.shape.centers, 16);
  const Tensor scores = s.data(float32, cols, rows), minima(float32, {cols});
  const Tensor offsets = Tensor(float32, {rows}).fill([&] { return s.value(float32); });
  const auto compare = [=](Tally& tally) {
    for (int64_t col = 0; col < cols; ++col) {
      const auto sum = [&](int64_t row) { return scores.at<float>(col, row) + offsets.at<float>(row); };
      tally.expect(minima(col) == lowest_of(rows, sum).first, "minima", col);
    }
  };
  return {s.call(scores, offsets).into(minima), compare};
}

}  // namespace

Recipe recipes::node_distances() { return {node_case, {{{96, 6, 256}}, {{96, 13, 256}}}}; }
Recipe recipes::column_minima() { return {column_case, {{{96, 1, 512}}}}; }

}  // namespace nearkit::check
