// The kernels whose float64 results define every answer. They are compared bit for bit.

#include "check/recipes.h"
#include "nearkit/assign.h"

namespace nearkit::check {
namespace {

/// The driver refuses a row of zeros before a kernel divides by its length.
Tensor with_directions(const Tensor& rows) {
  for (int64_t row = 0; row < rows.extent(1); ++row) {
    if (ordered_sum(rows.extent(0), false, [&](int64_t col) { return std::abs(rows(col, row)); }) == 0) {
      rows.set(1, 0, row);
    }
  }
  return rows;
}

/// Between a row of each of two matrices.
double defined_distance(Metric metric, bool wide, const Tensor& x, int64_t i, const Tensor& c, int64_t j) {
  if (metric == Metric::l2) return squared_distance(x, i, c, j, wide);
  const double xc = ordered_sum(x.extent(0), wide, [&](int64_t col) { return x(col, i) * c(col, j); });
  if (metric == Metric::dot) return xc;
  const double xx = defined_distance(Metric::dot, wide, x, i, x, i),
               cc = defined_distance(Metric::dot, wide, c, j, c, j);
  return xc == xx && xc == cc ? 0 : std::max(1 - xc / (std::sqrt(xx) * std::sqrt(cc)), 0.0);
}

/// Equal rows have a cosine distance of their own, which random values would never show.
void copy_row(const Tensor& from, int64_t row, const Tensor& to, int64_t place) {
  for (int64_t col = 0; col < from.extent(0); ++col) to.set(from(col, row), col, place);
}

/// A kernel that confirms passes over the holes in its list, and over a pair whose lower bound is beyond its row's
/// limit.
template <Metric kMetric, bool kConfirms = false>
Case pair_case(Setup& s) {
  const int64_t cols = s.shape.cols;
  const Tensor rows = with_directions(s.data(s.type, cols, s.stored_rows()));
  const Tensor row_index = kConfirms ? s.row_list_with_holes() : s.row_list();
  const Tensor centers = with_directions(s.data(float64, cols, s.shape.centers)), center_index = s.labels();
  copy_row(rows, std::max(row_index.at<int32_t>(0), 0), centers, center_index.at<int32_t>(0));
  const auto level = [&] { return kConfirms && s.irregular ? s.below(3) : 0; };
  const Tensor lower = Tensor(float32, {s.shape.rows}).fill(level),
               limits = Tensor(float32, {s.stored_rows()}).fill(level);
  const Tensor distances(float64, {s.shape.rows});
  const auto expected = [=, wide = s.variant == "wide"](int64_t i) {
    const int64_t row = row_index.at<int32_t>(i);
    if (row < 0 || lower(i) > limits(row)) return kLargest;
    return defined_distance(kMetric, wide, rows, row, centers, center_index.at<int32_t>(i));
  };
  const Call call = s.call(rows, row_index, centers, center_index);
  return {(kConfirms ? call.with(lower, limits) : call).into(distances),
          traffic({rows, row_index, center_index, distances}), exactly(distances, "distances", expected)};
}

Case argmin_case(Setup& s) {
  const int64_t count = s.shape.rows, cols = s.shape.cols, k = s.shape.centers;
  const bool bytes = s.type == uint8;
  const Tensor rows = s.data(s.type, cols, count), centers = s.data(bytes ? uint8 : float64, cols, k);
  const Tensor labels(int32, {count}), distances(bytes ? int32 : float64, {count});
  const auto compare = per_row(count, [=](Tally& tally, int64_t row) {
    const auto best = lowest_of(k, [&](int64_t center) { return squared_distance(rows, row, centers, center); });
    tally.same_integer(labels.at<int32_t>(row), best.second, "labels", row);
    tally.same_bits(distances(row), best.first, "distances", row);
  });
  const Work work{bytes ? Unit::int8_operations : Unit::float64_operations, (bytes ? 2 : 3) * count * cols * k};
  return {s.call(rows, centers).into(labels, distances), work, compare};
}

/// The shape's rows are tiles, each with a few of the centers.
Case listed_case(Setup& s) {
  const int64_t tile = s.kernel.parameter("tile"), count = s.shape.rows, k = s.shape.centers;
  const int64_t cols = 1 + (s.shape.cols - 1) % s.kernel.parameter("cols");
  const Tensor rows = Tensor(s.type, {cols, count * tile}).fill([&] { return s.value(s.type); });
  const Tensor centers = s.data(float64, cols, k), tiles(int32, {3, count});
  const Tensor candidates = Tensor(int32, {k + count}).fill([&] { return s.below(k); });
  int64_t pairs = 0;
  for (int64_t i = 0; i < count; ++i) {
    tiles.set(s.irregular ? s.below((count - 1) * tile + 1) : i * tile, 0, i);
    tiles.set(i, 1, i);
    tiles.set(s.irregular ? 1 + s.below(k) : k, 2, i);
    pairs += tiles.at<int32_t>(2, i) * tile;
  }
  const Tensor labels(int32, {tile, count}), distances(float64, {tile, count});
  const auto compare = per_element(labels, [=](Tally& tally, int64_t lane, int64_t i) {
    const auto label = [&](int64_t at) { return candidates.at<int32_t>(i + at); };
    const auto distance = [&](int64_t at) {
      return squared_distance(rows, tiles.at<int32_t>(0, i) + lane, centers, label(at));
    };
    const auto best = lowest_of(tiles.at<int32_t>(2, i), distance);
    tally.same_integer(labels.at<int32_t>(lane, i), label(best.second), "labels", lane, i);
    tally.same_bits(distances(lane, i), best.first, "distances", lane, i);
  });
  const Call call = s.call(rows, tiles, candidates, centers).into(labels, distances);
  return {call, {Unit::float64_operations, 3 * cols * pairs}, compare};
}

/// An irregular case of products asks for cosine distances.
template <Metric kMetric>
Case matrix_case(Setup& s) {
  const Shape shape = s.shape;
  const int64_t panel = s.kernel.parameter("panel");
  const bool wide = s.variant == "wide", cosine = kMetric == Metric::dot && s.irregular;
  const Tensor rows = with_directions(s.data(float64, shape.cols, shape.rows));
  const Tensor centers = with_directions(s.data(float64, shape.cols, shape.centers));
  copy_row(rows, 0, centers, shape.centers - 1);
  const Tensor panels(float64, {panel, shape.cols, ceil_div(shape.centers, panel)});
  centers.for_each([&](int64_t col, int64_t i, int64_t) { panels.set(centers(col, i), i % panel, col, i / panel); });
  const auto norms_of = [&](const Tensor& vectors) {
    return Tensor(float64, {vectors.extent(1), 2}).fill([&](int64_t i, int64_t root) {
      const double sum = defined_distance(Metric::dot, wide, vectors, i, vectors, i);
      return root == 1 ? std::sqrt(sum) : sum;
    });
  };
  const Tensor distances = s.matrix(float64, shape.centers, shape.rows);
  const auto expected = [=](int64_t center, int64_t row) {
    return defined_distance(cosine ? Metric::cosine : kMetric, wide, rows, row, centers, center);
  };
  Call call = s.call(rows, panels);
  if (kMetric != Metric::l2) call = call.with(int32_t{cosine}, norms_of(rows), norms_of(centers));
  const int64_t operations = (kMetric == Metric::l2 ? 3 : 2) * shape.rows * shape.cols * shape.centers;
  return {call.into(distances), {Unit::float64_operations, operations}, exactly(distances, "distances", expected)};
}

Case unit_case(Setup& s) {
  const Tensor rows = with_directions(s.data(s.type, s.shape.cols, s.shape.rows));
  const Tensor unit = s.matrix(float64, s.shape.cols, s.shape.rows), lengths(float64, {s.shape.rows});
  const auto compare = [=](Tally& tally) {
    tally.each(lengths, "lengths",
               [&](int64_t i) { return std::sqrt(defined_distance(Metric::dot, true, rows, i, rows, i)); });
    tally.each(unit, "unit", [&](int64_t col, int64_t row) { return rows(col, row) / lengths(row); });
  };
  return {s.call(rows).into(unit, lengths), compare};
}

Case savings_case(Setup& s) {
  const int64_t cols = 1 + (s.shape.cols - 1) % s.kernel.parameter("cols"), tile = s.kernel.parameter("tile");
  const int64_t count = detail::ceil_div(s.shape.rows, tile), stored = s.shape.rows + tile;
  const Tensor rows =
      s.shape.rows % 2 == 1 ? s.matrix(s.type, stored, cols).transposed() : Tensor(s.type, {cols, stored});
  rows.fill([&] { return s.value(s.type); });
  const Tensor point = Tensor(float64, {cols}).fill(s.data(s.type, cols, 1)),
               weights = s.weights(s.irregular ? stored : 1);
  const Tensor tiles = Tensor(int32, {2, count}).fill([&](int64_t field, int64_t i) {
    return field == 0 ? (s.irregular ? s.below(s.shape.rows) : i * tile) : s.irregular ? 1 + s.below(tile) : tile;
  });
  const auto distance = [=](int64_t row) { return squared_distance(rows, row, point, 0); };
  double largest = 1;
  const Tensor closest = Tensor(float64, {stored}).fill([&](int64_t row, int64_t) {
    largest = std::max(largest, distance(row));
    return distance(row) * static_cast<double>(s.below(5)) / 2;
  });
  // With ties, many a product then lies halfway between two integers.
  const double scale = s.values == Values::ties ? 1 : std::ldexp(1.0, 40 - std::ilogb(largest));
  const Tensor nearer(float64, {tile, count}), saved(int64, {});

  const auto compare = [=](Tally& tally) {
    int64_t sum = 0;
    tally.each(nearer, "nearer", [&](int64_t lane, int64_t i) {
      const int64_t row = tiles.at<int32_t>(0, i) + lane;
      const double now = lane < tiles.at<int32_t>(1, i) ? std::min(closest(row), distance(row)) : closest(row);
      const double weight = weights(weights.extent(0) == 1 ? 0 : row);
      sum += std::llrint(closest(row) * weight * scale) - std::llrint(now * weight * scale);
      return now;
    });
    tally.same_integer(saved.at<int64_t>(), sum, "saved");
  };
  const Call call = s.call(rows, closest, weights, tiles, point, scale).into(nearer, saved);
  return {call, traffic({rows, closest, nearer}), compare};
}

/// A row's reach is its distance to the nearest seed in the frame. Irregular ones go beyond the range of float32.
Case gains_case(Setup& s) {
  constexpr double kFrameScale = 0x1p10, kScale = 0x1p30, kLoosest = 1 - 0x1p-17;
  const int64_t words = detail::ceil_div(std::min<int64_t>(s.shape.rows, 2048), 32), rows = 32 * words;
  const int64_t centers = s.shape.centers;
  const Tensor closest = Tensor(float64, {rows}).fill([&](int64_t row, int64_t) {
    return s.irregular && row % 16 == 5 ? 0x1p200 : s.irregular && row % 16 == 6 ? 0 : 1 + s.uniform();
  });
  const Tensor weights = Tensor(float64, {rows}).fill([&](int64_t row, int64_t) {
    return (0.5 + s.uniform()) / std::max(closest(row), 1.0);
  });
  const Tensor lower =
      s.matrix(float32, rows, centers).fill([&](int64_t, int64_t) { return (3 * s.uniform() - 0.5) * kFrameScale; });
  const Tensor marks = s.matrix(uint32, words, centers), saved(float32, {centers});

  const auto compare = per_row(centers, [=](Tally& tally, int64_t c) {
    double least = 0, most = 0;
    for (int64_t row = 0; row < rows; ++row) {
      const double reach = std::max(std::sqrt(closest(row)) * kFrameScale, 0x1p-50);
      const double share = std::max(lower(row, c), 0.0) / reach, weight = closest(row) * weights(row) * kScale;
      const bool marked = (marks.at<uint32_t>(row / 32, c) >> row % 32 & 1) != 0;
      tally.expect(marked ? share * kLoosest < 1 : share > 1, "marks", row, c);
      least += weight * std::max(1 - square(share), 0.0);
      most += weight * std::max(1 - square(share * kLoosest), 0.0);
    }
    tally.within(saved(c), least, most * (1 + 0x1p-11), "saved", c);
  });
  return {s.call(lower, closest, weights, kFrameScale, kScale).into(marks, saved), traffic({lower}), compare};
}

std::vector<TypicalCall> typical_pairs() {
  return {{{2048, 8, 64}, "narrow"}, {{2048, 3, 64}, "narrow"}, {{512, 128, 1024}, "wide"}, {{80, 784, 256}, "wide"}};
}

std::vector<TypicalCall> typical_matrices() { return {{{512, 8, 512}, "narrow"}, {{256, 128, 256}, "wide"}}; }

}  // namespace

Recipe recipes::squared_distances() { return {pair_case<Metric::l2>, typical_pairs()}; }
Recipe recipes::cosine_distances() { return {pair_case<Metric::cosine>, typical_pairs()}; }
Recipe recipes::dot_products() { return {pair_case<Metric::dot>, typical_pairs()}; }
Recipe recipes::confirm_squared() { return {pair_case<Metric::l2, true>, typical_pairs()}; }
Recipe recipes::confirm_cosine() { return {pair_case<Metric::cosine, true>, typical_pairs()}; }
Recipe recipes::difference_matrix() { return {matrix_case<Metric::l2>, typical_matrices()}; }
Recipe recipes::product_matrix() { return {matrix_case<Metric::dot>, typical_matrices()}; }
Recipe recipes::unit_rows() { return {unit_case, {{{128, 128}}}}; }
Recipe recipes::argmin() { return {argmin_case, {{{2048, 3, 64}}, {{2048, 3, 256}}, {{16, 8, 8}}}}; }
Recipe recipes::nearest_listed() { return {listed_case, {{{128, 2, 4}}}}; }
Recipe recipes::tile_savings() { return {savings_case, {{{1024, 2}}, {{1024, 1}}}}; }
Recipe recipes::mark_gains() { return {gains_case, {{{2048, 1, 4}}, {{2048, 1, 32}}}}; }

}  // namespace nearkit::check
