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

template <Metric kMetric, class X, class C>
double defined_distance(int64_t cols, bool wide, const X& x, const C& c) {
  if (kMetric == Metric::l2) return ordered_sum(cols, wide, [&](int64_t j) { return square(x(j) - c(j)); });
  const auto dot = [&](const auto& a, const auto& b) {
    return ordered_sum(cols, wide, [&](int64_t j) { return a(j) * b(j); });
  };
  if (kMetric == Metric::dot) return dot(x, c);
  const double xc = dot(x, c), xx = dot(x, x), cc = dot(c, c);
  return xc == xx && xc == cc ? 0 : std::max(1 - xc / (std::sqrt(xx) * std::sqrt(cc)), 0.0);
}

/// Equal rows have a cosine distance of their own, which random values would never show.
void copy_row(const Tensor& from, int64_t row, const Tensor& to, int64_t place) {
  for (int64_t col = 0; col < from.extent(0); ++col) to.set(from(col, row), col, place);
}

auto row_of(const Tensor& rows, int64_t row) {
  return [&rows, row](int64_t col) { return rows(col, row); };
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
  const auto compare = [=, wide = s.variant == "wide"](Tally& tally) {
    tally.each(distances, "distances", [&](int64_t i) {
      const int64_t row = row_index.at<int32_t>(i);
      if (row < 0 || lower(i) > limits(row)) return std::numeric_limits<double>::max();
      return defined_distance<kMetric>(cols, wide, row_of(rows, row), row_of(centers, center_index.at<int32_t>(i)));
    });
  };
  const Call call = kConfirms ? s.call(rows, row_index, centers, center_index, lower, limits).into(distances)
                              : s.call(rows, row_index, centers, center_index).into(distances);
  return {call, traffic({rows, row_index, center_index, distances}), compare};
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
    tiles.set(static_cast<double>(s.irregular ? s.below((count - 1) * tile + 1) : i * tile), 0, i);
    tiles.set(static_cast<double>(i), 1, i);
    tiles.set(static_cast<double>(s.irregular ? 1 + s.below(k) : k), 2, i);
    pairs += tiles.at<int32_t>(2, i) * tile;
  }
  const Tensor labels(int32, {tile, count}), distances(float64, {tile, count});
  const auto compare = [=](Tally& tally) {
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t lane = 0; lane < tile; ++lane) {
        const auto label = [&](int64_t at) { return candidates.at<int32_t>(i + at); };
        const auto row = row_of(rows, tiles.at<int32_t>(0, i) + lane);
        const auto best = lowest_of(tiles.at<int32_t>(2, i), [&](int64_t at) {
          return defined_distance<Metric::l2>(cols, false, row, row_of(centers, label(at)));
        });
        tally.same_integer(labels.at<int32_t>(lane, i), label(best.second), "labels", lane, i);
        tally.same_bits(distances(lane, i), best.first, "distances", lane, i);
      }
    }
  };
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
  for (int64_t i = 0; i < shape.centers; ++i) {
    for (int64_t col = 0; col < shape.cols; ++col) panels.set(centers(col, i), i % panel, col, i / panel);
  }
  const auto norms_of = [&](const Tensor& vectors) {
    return Tensor(float64, {vectors.extent(1), 2}).fill([&](int64_t i, int64_t root) {
      const double sum = defined_distance<Metric::dot>(shape.cols, wide, row_of(vectors, i), row_of(vectors, i));
      return root == 1 ? std::sqrt(sum) : sum;
    });
  };
  const Tensor row_norms = norms_of(rows), center_norms = norms_of(centers);
  const Tensor distances = s.matrix(float64, shape.centers, shape.rows);
  const auto compare = [=](Tally& tally) {
    tally.each(distances, "distances", [&](int64_t center, int64_t row) {
      const auto x = row_of(rows, row), c = row_of(centers, center);
      return cosine ? defined_distance<Metric::cosine>(shape.cols, wide, x, c)
                    : defined_distance<kMetric>(shape.cols, wide, x, c);
    });
  };
  const Call call = kMetric == Metric::l2
                        ? s.call(rows, panels).into(distances)
                        : s.call(rows, panels, int32_t{cosine}, row_norms, center_norms).into(distances);
  const int64_t operations = (kMetric == Metric::l2 ? 3 : 2) * shape.rows * shape.cols * shape.centers;
  return {call, {Unit::float64_operations, operations}, compare};
}

Case unit_case(Setup& s) {
  const Tensor rows = with_directions(s.data(s.type, s.shape.cols, s.shape.rows));
  const Tensor unit = s.matrix(float64, s.shape.cols, s.shape.rows), lengths(float64, {s.shape.rows});
  const auto compare = [=](Tally& tally) {
    tally.each(lengths, "lengths", [&](int64_t row) {
      return std::sqrt(ordered_sum(rows.extent(0), true, [&](int64_t j) { return square(rows(j, row)); }));
    });
    tally.each(unit, "unit", [&](int64_t col, int64_t row) { return rows(col, row) / lengths(row); });
  };
  return {s.call(rows).into(unit, lengths), compare};
}

Case savings_case(Setup& s) {
  const int64_t cols = 1 + (s.shape.cols - 1) % s.kernel.parameter("cols"), tile = s.kernel.parameter("tile");
  const int64_t count = detail::ceil_div(s.shape.rows, tile), stored = s.shape.rows + tile;
  const Tensor rows = Tensor(s.type, {cols, stored}).fill(s.data(s.type, cols, stored));
  const Tensor point = Tensor(float64, {cols}).fill(s.data(s.type, cols, 1)),
               weights = s.weights(s.irregular ? stored : 1);
  const Tensor tiles = Tensor(int32, {2, count}).fill([&](int64_t field, int64_t i) {
    return field == 0 ? (s.irregular ? s.below(s.shape.rows) : i * tile) : s.irregular ? 1 + s.below(tile) : tile;
  });
  const auto distance = [=](int64_t row) {
    return ordered_sum(cols, false, [&](int64_t col) { return square(rows(col, row) - point(col)); });
  };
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
  const Tensor columns = s.matrix(s.type, stored, cols).fill([&](int64_t row, int64_t col) { return rows(col, row); });
  detail::Array by_column = columns;
  std::swap(by_column.dims[0], by_column.dims[1]);
  return {[=, kernel = s.kernel, held = columns, transposed = s.shape.rows % 2 == 1] {
            kernel(transposed ? by_column : detail::Array(rows), closest, weights, tiles, point, scale, nearer, saved);
          },
          {nearer, saved},
          traffic({rows, closest, nearer}),
          compare};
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

  const auto compare = [=](Tally& tally) {
    for (int64_t c = 0; c < centers; ++c) {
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
    }
  };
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
Recipe recipes::nearest_listed() { return {listed_case, {{{128, 2, 4}}}}; }
Recipe recipes::tile_savings() { return {savings_case, {{{1024, 2}}, {{1024, 1}}}}; }
Recipe recipes::mark_gains() { return {gains_case, {{{2048, 1, 4}}, {{2048, 1, 32}}}}; }

}  // namespace nearkit::check
