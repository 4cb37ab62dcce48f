// The kernels that find and weigh neighbours. The shape's centers are mostly the candidates, or the neighbours.
#include <map>

#include "check/recipes.h"

namespace nearkit::check {
namespace {

constexpr double kAbsent = kLargest;

/// Every group has a list and a window of its own. An irregular case has narrow windows that cut off both ends, and
/// resumes behind a neighbour.
Case shortest_case(Setup& s) {
  const int64_t tile = s.kernel.parameter("tile"), panel = s.kernel.parameter("panel");
  const int64_t slots = s.kernel.parameter("slots"), cols = 2 + s.shape.cols % 2;
  const int64_t rows = s.padded_rows(), panels = ceil_div(s.shape.centers, panel);
  const Tensor queries = s.data(float64, rows, cols), candidates = s.data(float64, (panels + 2) * panel, cols);
  const Tensor groups = s.matrix(int64, 5, rows / tile);
  const Tensor last_distances(float64, {rows}), last_positions(int32, {rows});
  const Tensor distances = s.matrix(float64, rows, slots), positions = s.matrix(int32, rows, slots);
  const auto distance = [x = queries.transposed(), c = candidates.transposed()](int64_t row, int64_t position) {
    return squared_distance(x, row, c, position);
  };

  std::vector<std::vector<std::pair<double, int64_t>>> expected(rows);
  for (int64_t group = 0; group < rows / tile; ++group) {
    const int64_t first = s.below(2 * panel), count = panel * (s.irregular ? s.below(panels + 1) : panels);
    const int64_t shift = s.irregular ? 10 : static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(count)));
    const auto high = std::bit_cast<int64_t>(s.irregular ? distance(group * tile, first) + 1 : 0x1p30);
    const int64_t low = s.irregular ? high - (int64_t{1} << 52) : high - (((int64_t{2048} >> shift) - 1) << 52);
    const std::array fields{first, count / panel, shift, std::max<int64_t>(low, 0), high};
    for (int field = 0; field < 5; ++field) groups.at<int64_t>(field, group) = fields.at(field);
    for (int64_t row = group * tile; row < (group + 1) * tile; ++row) {
      auto& list = expected[row];
      for (int64_t position = first; position < first + count; ++position) {
        const double own = distance(row, position);
        if (own < std::bit_cast<double>(high))
          list.emplace_back(std::max(own, std::bit_cast<double>(fields[3])), position);
      }
      std::ranges::sort(list);
      list.resize(list.size() + 3 + slots, {kAbsent, 0});
      const int64_t skipped = s.irregular ? 1 + s.below(3) : 0;
      last_distances.set(list[std::max<int64_t>(skipped - 1, 0)].first, row);
      last_positions.at<int32_t>(row) = static_cast<int32_t>(list[std::max<int64_t>(skipped - 1, 0)].second);
      list.erase(list.begin(), list.begin() + skipped);
    }
  }

  const auto compare = per_element(distances, [=](Tally& tally, int64_t row, int64_t slot) {
    const auto [own, position] = expected[row][slot];
    tally.same_bits(distances(row, slot), own, "distances", row, slot);
    if (own != kAbsent) tally.same_integer(positions.at<int32_t>(row, slot), position, "positions", row, slot);
  });
  const Call call = s.call(queries, candidates, groups, static_cast<int32_t>(panels), last_distances, last_positions,
                           int32_t{s.irregular})
                        .into(distances, positions);
  return {call, {Unit::float64_operations, rows * panels * panel * (3 * cols + slots)}, compare};
}

/// Sorted lists of neighbours, some of them short if irregular.
struct NeighborTable {
  explicit NeighborTable(Setup& s)
      : rows(s.padded_rows()),
        slots(s.shape.centers),
        distances(s.matrix(float64, rows, slots)),
        positions(s.matrix(int32, rows, slots)),
        power(s.irregular ? std::array{2.0, 0.0, 0.3, 2.5, 32.0}.at(s.below(5)) : 1) {
    for (int64_t row = 0; row < rows; ++row) {
      std::vector<double> list(s.irregular ? 1 + s.below(slots) : slots);
      for (double& distance : list) distance = std::abs(s.value(float64)) + (s.values == Values::ties ? 1 : 1e-20);
      std::ranges::sort(list);
      list.resize(slots, kAbsent);
      for (int64_t slot = 0; slot < slots; ++slot) {
        distances.set(list[slot], row, slot);
        positions.at<int32_t>(row, slot) = static_cast<int32_t>(s.below(list[slot] == kAbsent ? 1024 : kListed));
      }
    }
  }

  /// Calls f(weight, position) for a row's neighbours.
  void visit(int64_t row, const auto& f) const {
    for (int64_t slot = 0; slot < slots && distances(row, slot) != kAbsent; ++slot) {
      f(std::pow(distances(row, 0) / distances(row, slot), power / 2), positions.at<int32_t>(row, slot));
    }
  }

  static constexpr int64_t kListed = 40;
  int64_t rows, slots;
  Tensor distances, positions;
  double power;
};

Case means_case(Setup& s) {
  const NeighborTable near(s);
  const int64_t cols = 1 + (s.shape.cols - 1) % 3;
  const Tensor values = s.data(float64, NeighborTable::kListed, cols), means = s.matrix(float64, near.rows, cols);
  const auto compare = per_element(means, [=](Tally& tally, int64_t row, int64_t col) {
    double sum = 0, total = 0, least = HUGE_VAL, most = -HUGE_VAL;
    near.visit(row, [&](double weight, int32_t position) {
      const double value = values(position, col);
      sum += weight * value;
      total += weight;
      least = std::min(least, value);
      most = std::max(most, value);
    });
    const double error = 1e-10 * (most - least) + 1e-13 * std::max(most, -least);
    tally.near(means(row, col), sum / total, error, "means", row, col);
  });
  return {s.call(near.distances, near.positions, values, near.power).into(means), compare};
}

Case votes_case(Setup& s) {
  constexpr double kSlack = 0x1p-22;
  const NeighborTable near(s);
  const Tensor values = s.matrix(float64, NeighborTable::kListed, 1).fill([&] { return 1 + s.below(6); });
  const Tensor winners(float64, {near.rows});
  const auto compare = per_row(near.rows, [=](Tally& tally, int64_t row) {
    std::map<double, double> totals;
    near.visit(row, [&](double weight, int32_t position) { totals[values(position)] += weight; });
    std::vector<std::pair<double, double>> ranking{{0, -1}};
    for (const auto& [value, total] : totals) ranking.emplace_back(total, value);
    std::ranges::sort(ranking, std::greater());
    const double margin = 1 - ranking[1].first / ranking[0].first;
    const bool declined = winners(row) == -1;
    tally.expect(declined ? margin < kSlack * 1.01 : margin > kSlack * 0.99 && winners(row) == ranking[0].second,
                 "winners", row);
  });
  return {s.call(near.distances, near.positions, values, near.power, kSlack).into(winners), compare};
}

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

  const auto compare = per_row(pairs, [=](Tally& tally, int64_t pair) {
    const int32_t query = query_index.at<int32_t>(pair);
    int64_t bits = 0;
    for (int64_t lane = 0; lane < fanout; ++lane) {
      const double expected = distance(query, node_index.at<int32_t>(pair), lane);
      tally.same_bits(distances(lane, pair), expected, "distances", lane, pair);
      if (expected <= limits(query)) bits |= int64_t{1} << lane;
    }
    tally.same_integer(near.at<uint32_t>(pair), bits, "near", pair);
  });
  const Call call = s.call(nodes, node_index, queries, query_index, limits).into(distances, near);
  return {call, {Unit::float64_operations, (1 + 2 * edges) * cols * fanout * pairs}, compare};
}

Case column_case(Setup& s) {
  const int64_t rows = s.shape.rows, cols = round_up(s.shape.centers, 16);
  const Tensor scores = s.data(float32, cols, rows), minima(float32, {cols});
  const Tensor offsets = Tensor(float32, {rows}).fill([&] { return s.value(float32); });
  const auto compare = per_row(cols, [=](Tally& tally, int64_t col) {
    const auto sum = [&](int64_t row) { return scores.at<float>(col, row) + offsets.at<float>(row); };
    tally.expect(minima(col) == lowest_of(rows, sum).first, "minima", col);
  });
  return {s.call(scores, offsets).into(minima), compare};
}

}  // namespace

Recipe recipes::node_distances() { return {node_case, {{{96, 6, 256}}, {{96, 13, 256}}}}; }
Recipe recipes::column_minima() { return {column_case, {{{96, 1, 512}}}}; }
Recipe recipes::shortest_distances() { return {shortest_case, {{{256, 2, 40}}}}; }
Recipe recipes::weighted_means() { return {means_case, {{{256, 1, 11}}}}; }
Recipe recipes::weighted_votes() { return {votes_case, {{{256, 1, 11}}}}; }

}  // namespace nearkit::check
