#include "samples.h"

#include <algorithm>
#include <cmath>
#include <sstream>

namespace nearkit::test {
namespace {

int64_t choose_cols(Dice& dice) {
  const int64_t kind = dice.between(0, 9);
  return kind < 4 ? dice.between(1, 17) : kind < 9 ? dice.between(17, 130) : dice.between(250, 520);
}

int64_t choose_k(Dice& dice) {
  const int64_t kind = dice.between(0, 9);
  return kind < 5 ? dice.between(1, 34) : kind < 9 ? dice.between(31, 300) : dice.between(1020, 1100);
}

int64_t choose_rows(Dice& dice, int64_t most) {
  int64_t edge = dice.one_of({2, 64, 128, 1024, 1024, 2048, 2048, 4096});
  while (edge > most && edge > 64) edge /= 2;
  return edge + (dice.between(0, 2) == 0 ? dice.between(0, 63) : dice.between(-1, 1));
}

void give_directions(Table& table) {
  for (int64_t i = 0; i < table.rows; ++i) {
    if (std::all_of(&table(i, 0), &table(i, 0) + table.cols, [](double x) { return x == 0; })) table(i, 0) = 1;
  }
}

/// Rows of the data, the midpoints of two, and the next float64 after the previous center.
Table choose_centers(Dice& dice, const Table& data, int64_t k) {
  Table centers{k, data.cols, std::vector<double>(k * data.cols)};
  for (int64_t i = 0; i < k; ++i) {
    const int64_t kind = dice.between(0, 9), a = dice.between(0, data.rows - 1), b = dice.between(0, data.rows - 1);
    for (int64_t j = 0; j < data.cols; ++j) {
      centers(i, j) = kind < 6 ? data(a, j) : (data(a, j) + data(b, j)) / 2;
      if (kind == 9 && i > 0) centers(i, j) = std::nextafter(centers(i - 1, j), 0);
    }
  }
  return centers;
}

}  // namespace

Table make_table(Dice& dice, Pattern pattern, int64_t rows, int64_t cols) {
  const int64_t blobs = pattern == Pattern::few_rows ? 7 : 40;
  std::vector<double> middles(blobs * cols);
  for (double& middle : middles) middle = 128 + 100 * dice.noise();
  const double offset = dice.one_of({3e4, 1e7, -1e9, 1e15});
  const double tiny = dice.one_of({1e-20, 1e-42, 1e-150, 1e-160, 1e-300, 1e-320});
  const double huge = dice.one_of({1e18, 1e38, 1e149});

  const auto value = [&](int64_t blob, int64_t col) {
    const double noise = dice.noise();
    switch (pattern) {
      case Pattern::noise:
        return 100 * noise;
      case Pattern::lattice:
        return std::round(1 + 1.49 * noise);
      case Pattern::few_rows:
        return middles[blob * cols + col];
      case Pattern::offset:
        return offset + 100 * noise;
      case Pattern::uneven_columns:
        return noise + (col == 0 && blob % 2 == 0 ? 1e6 : 0);
      case Pattern::heavy_tails:
        return noise / (std::abs(dice.noise()) + 1e-9);
      case Pattern::tiny:
        return tiny * noise;
      case Pattern::huge:
        return huge * noise;
      default:
        return middles[blob * cols + col] + 20 * noise;
    }
  };
  Table table{rows, cols, std::vector<double>(rows * cols)};
  for (int64_t i = 0; i < rows; ++i) {
    const int64_t blob = dice.between(0, blobs - 1);
    for (int64_t j = 0; j < cols; ++j) table(i, j) = value(blob, j);
  }
  if (pattern == Pattern::outlier) table.values[dice.between(0, rows * cols - 1)] = 1e150;
  return table;
}

Table make_table(uint64_t seed, Pattern pattern, int64_t rows, int64_t cols) {
  Dice dice(seed);
  return make_table(dice, pattern, rows, cols);
}

Table first_rows(const Table& table, int64_t count) {
  return {count, table.cols, {table.values.begin(), table.values.begin() + count * table.cols}};
}

std::vector<double> make_weights(Dice& dice, int64_t rows) {
  const int64_t kind = dice.between(0, 2);
  std::vector<double> weights(rows);
  for (int64_t i = 0; i < rows; ++i) {
    const double fraction = 1.5 + dice.noise();
    const int order = kind == 2 ? static_cast<int>(dice.between(-200, 0)) : 0;
    weights[i] = kind == 0 ? std::ceil(fraction) : std::ldexp(fraction, order);
    if (i > 0 && dice.between(0, 4) == 0) weights[i] = 0;
  }
  return weights;
}

Problem make_problem(uint64_t seed, int64_t work) {
  Dice dice(seed);
  int64_t cols = choose_cols(dice), k = choose_k(dice);
  if (k > 1000) cols = cols % 24 + 1;
  const int64_t rows = choose_rows(dice, work / (k * (cols + 8)));
  k = std::min(k, rows);

  // Every other case has a type that the kernels read in place.
  const auto type =
      seed % 2 == 0
          ? static_cast<ElementType>(seed / 2 % kElementTypes)
          : dice.one_of({ElementType::uint8, ElementType::float32, ElementType::float64, ElementType::float64});
  const auto layout = dice.between(0, 2) == 0 ? Layout::dense : static_cast<Layout>(dice.between(0, kLayouts - 1));
  const auto pattern = static_cast<Pattern>(dice.between(0, kPatterns - 1));
  const Metric metric = dice.between(0, 3) == 0 && pattern != Pattern::tiny ? Metric::cosine : Metric::l2;

  Table data = representable(make_table(dice, pattern, rows, cols), type);
  if (metric == Metric::cosine) give_directions(data);
  Table centers = choose_centers(dice, data, k);
  if (metric == Metric::cosine) give_directions(centers);
  const std::vector<double> weights = dice.between(0, 2) == 0 ? make_weights(dice, rows) : std::vector<double>();
  const int threads = dice.one_of({1, 1, 2, 3});

  std::ostringstream description;
  description << "seed " << seed << ": " << rows << " x " << cols << ", k " << k << ", type " << static_cast<int>(type)
              << ", layout " << static_cast<int>(layout) << ", pattern " << static_cast<int>(pattern) << ", threads "
              << threads << (metric == Metric::cosine ? ", cosine" : "") << (weights.empty() ? "" : ", weighted");
  return {data, centers, weights, metric, Stored(data, type, layout), threads, description.str()};
}

}  // namespace nearkit::test
