// The kernels whose float64 results define every answer. They are compared bit for bit.
#include <algorithm>
#include <cmath>

#include "check/recipes.h"

namespace nearkit::check {
namespace {

using enum ElementType;

/// The documented order: narrow rows from left to right, and wide ones in eight partial sums.
template <class F>
double ordered_sum(int64_t cols, bool wide, const F& term) {
  std::array<double, 8> p{};
  for (int64_t col = 0; col < cols; ++col) p[wide ? col % 8 : 0] += term(col);
  return wide ? ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7])) : p[0];
}

double square(double x) { return x * x; }

/// The driver refuses a row of zeros before a kernel divides by its length.
Tensor with_directions(const Tensor& rows) {
  for (int64_t row = 0; row < rows.extent(1); ++row) {
    if (ordered_sum(rows.extent(0), false, [&](int64_t col) { return std::abs(rows(col, row)); }) == 0) {
      rows.set(1, 0, row);
    }
  }
  return rows;
}

template <bool kCosine>
Case pair_case(Setup& s) {
  const int64_t cols = s.shape.cols;
  const Tensor rows = with_directions(s.data(s.type, cols, s.stored_rows())), row_index = s.row_list();
  const Tensor centers = with_directions(s.data(float64, cols, s.shape.centers)), center_index = s.labels();
  const Tensor distances(float64, {s.shape.rows});
  const auto compare = [=, wide = s.variant == "wide"](Tally& tally) {
    for (int64_t i = 0; i < distances.extent(0); ++i) {
      const auto sum = [&](double (*term)(double, double)) {
        return ordered_sum(cols, wide, [&](int64_t col) {
          return term(rows(col, row_index.at<int32_t>(i)), centers(col, center_index.at<int32_t>(i)));
        });
      };
      const double expected = kCosine ? 1 - sum([](double x, double c) { return x * c; }) /
                                                (std::sqrt(sum([](double x, double) { return x * x; })) *
                                                 std::sqrt(sum([](double, double c) { return c * c; })))
                                      : sum([](double x, double c) { return square(x - c); });
      tally.same_bits(distances(i), expected, "distances", i);
    }
  };
  return {[=, kernel = s.kernel] { kernel(rows, row_index, centers, center_index, distances); },
          {distances},
          traffic({rows, row_index, center_index, distances}),
          compare};
}

Case unit_case(Setup& s) {
  const Tensor rows = with_directions(s.data(s.type, s.shape.cols, s.shape.rows));
  const Tensor unit = s.matrix(float64, s.shape.cols, s.shape.rows), lengths(float64, {s.shape.rows});
  const auto compare = [=, shape = s.shape](Tally& tally) {
    for (int64_t row = 0; row < shape.rows; ++row) {
      const double length = std::sqrt(ordered_sum(shape.cols, true, [&](int64_t j) { return square(rows(j, row)); }));
      tally.same_bits(lengths(row), length, "lengths", row);
      for (int64_t col = 0; col < shape.cols; ++col) {
        tally.same_bits(unit(col, row), rows(col, row) / length, "unit", col, row);
      }
    }
  };
  return {[=, kernel = s.kernel] { kernel(rows, unit, lengths); },
          {unit, lengths},
          traffic({rows, unit, lengths}),
          compare};
}

/// The shape's centers are the candidates. The newest seed comes before them. Rows that are not transposed stop
/// short of the last block's end, and the last of them stands in for the rest.
template <bool kTransposed>
Case seed_case(Setup& s) {
  const int64_t cols = s.shape.cols, candidates = std::min<int64_t>(s.shape.centers, 32), blocks = s.irregular ? 3 : 1;
  const int64_t tile = kTransposed ? s.kernel.parameter("tile") : 1;
  const int64_t block_rows = detail::round_up(detail::ceil_div(s.shape.rows, blocks), tile);
  const int64_t rows = blocks * block_rows, last = s.shape.rows - 1;
  const Tensor values = kTransposed ? s.data(s.type, rows, cols) : s.data(s.type, cols, last + 1);
  const Tensor centers = s.data(float64, cols, candidates + 1);
  const Tensor weights = s.weights(rows), potentials = s.matrix(int64, candidates, blocks);
  const auto distance = [=, wide = s.variant == "wide"](int64_t row, int64_t center) {
    return ordered_sum(cols, wide, [&](int64_t col) {
      return square((kTransposed ? values(row, col) : values(col, std::min(row, last))) - centers(col, center));
    });
  };

  double largest = 1;
  const Tensor before = Tensor(float64, {rows}).fill([&](int64_t row, int64_t) {
    const double to_seed = distance(row, 0);
    largest = std::max(largest, to_seed);
    return s.below(8) == 0 ? HUGE_VAL : to_seed * static_cast<double>(s.below(5)) / 2;
  });
  const Tensor closest = Tensor(float64, {rows}).fill(before);
  // With ties, many a product then lies halfway between two integers.
  const double scale = s.values == Values::ties ? 1 : std::ldexp(1.0, 40 - std::ilogb(largest));

  const auto compare = [=](Tally& tally) {
    for (int64_t block = 0; block < blocks; ++block) {
      std::vector<int64_t> sums(candidates);
      for (int64_t row = block * block_rows; row < (block + 1) * block_rows; ++row) {
        const double nearest = std::min(before(row), distance(row, 0));
        tally.same_bits(closest(row), nearest, "closest", row);
        for (int64_t c = 0; c < candidates; ++c) {
          sums[c] += std::llrint(std::min(nearest, distance(row, c + 1)) * weights(row) * scale);
        }
      }
      for (int64_t c = 0; c < candidates; ++c) {
        tally.same_integer(potentials.at<int64_t>(c, block), sums[c], "potentials", c, block);
      }
    }
  };
  return {[=, kernel = s.kernel] {
            kernel(values, centers, weights, scale, static_cast<int32_t>(block_rows), closest, potentials);
          },
          {closest, potentials},
          {Unit::float64_operations, 3 * rows * cols * (candidates + 1)},
          compare};
}

std::vector<TypicalCall> typical_pairs() {
  return {{{2048, 8, 64}, "narrow"}, {{2048, 3, 64}, "narrow"}, {{512, 128, 1024}, "wide"}, {{80, 784, 256}, "wide"}};
}

}  // namespace

Recipe recipes::squared_distances() { return {pair_case<false>, typical_pairs()}; }
Recipe recipes::cosine_distances() { return {pair_case<true>, typical_pairs()}; }
Recipe recipes::unit_rows() { return {unit_case, {{{128, 128}}}}; }
Recipe recipes::seed_update() { return {seed_case<true>, {{{512, 8, 6}}, {{1344, 3, 6}}}}; }
Recipe recipes::seed_update_rows() { return {seed_case<false>, {{{2048, 8, 6}, "narrow"}, {{512, 128, 8}, "wide"}}}; }

}  // namespace nearkit::check
