#include "jobs/silhouette/silhouette.h"

#include <map>

#include "fixture.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(Silhouette);

double distance(const Table& data, int64_t i, int64_t j, Metric metric) {
  double squares = 0, product = 0, left = 0, right = 0;
  for (int64_t col = 0; col < data.cols; ++col) {
    const double a = data(i, col), b = data(j, col);
    squares += (a - b) * (a - b);
    product += a * b;
    left += a * a;
    right += b * b;
  }
  return metric == Metric::l2 ? std::sqrt(squares) : 1 - product / std::sqrt(left * right);
}

double by_definition(const Table& data, const std::vector<int64_t>& labels, Metric metric) {
  double total = 0;
  for (int64_t i = 0; i < data.rows; ++i) {
    std::map<int64_t, std::pair<double, double>> sums;
    for (int64_t j = 0; j < data.rows; ++j) {
      if (j == i) continue;
      sums[labels[j]].first += distance(data, i, j, metric);
      ++sums[labels[j]].second;
    }
    if (!sums.contains(labels[i])) continue;
    double a = 0, b = HUGE_VAL;
    for (const auto& [label, sum] : sums) {
      (label == labels[i] ? a : b) = label == labels[i] ? sum.first / sum.second : std::min(b, sum.first / sum.second);
    }
    total += (b - a) / std::max(a, b);
  }
  return total / static_cast<double>(data.rows);
}

std::vector<int64_t> some_labels(Dice& dice, int64_t rows, int64_t count) {
  std::vector<int64_t> labels(rows);
  for (int64_t& label : labels) label = 7 * std::min(dice.between(0, count - 1), dice.between(0, count - 1)) - 9;
  return labels;
}

TEST_P(Silhouette, OfFourPointsOnALine) {
  const auto score = [](const std::vector<double>& points, const std::vector<int>& labels) {
    return silhouette_score(column(points), labels, {.execution = execution()}).score;
  };
  EXPECT_DOUBLE_EQ(score({0, 1, 10, 11}, {0, 0, 1, 1}), (9.5 / 10.5 + 8.5 / 9.5) / 2);
  EXPECT_DOUBLE_EQ(score({0, 1, 10}, {0, 0, 1}), (0.9 + 8.0 / 9) / 3);
  EXPECT_EQ(score({5, 5, 5, 5}, {0, 0, 1, 1}), 0);
}

TEST_P(Silhouette, IsTheDefinitionAndHasTheSameBitsEverywhere) {
  // Clusters of several stretches, of one, and many that share a call of the kernel.
  for (const auto& [rows, cols, count] : {std::array<int64_t, 3>{420, 3, 2}, {257, 21, 5}, {300, 2, 150}, {9, 40, 3}}) {
    Dice dice(rows);
    const Table data = make_table(dice, Pattern::noise, rows, cols);
    const std::vector<int64_t> labels = some_labels(dice, rows, count);
    for (const Metric metric : {Metric::l2, Metric::cosine}) {
      const double score = silhouette_score(data, labels, {.metric = metric, .execution = execution(3)}).score;
      EXPECT_NEAR(score, by_definition(data, labels, metric), 1e-10) << rows;
      EXPECT_EQ(score, silhouette_score(data, labels, {metric, 0, 0, {.threads = 1, .target = "baseline"}}).score);
    }
  }
}

TEST_P(Silhouette, ASampleIsSeededAndHasTheSameBitsEverywhere) {
  Dice dice(1);
  const Table data = make_table(dice, Pattern::blobs, 1000, 3);
  const std::vector<int64_t> labels = some_labels(dice, 1000, 4);
  for (const Metric metric : {Metric::l2, Metric::cosine}) {
    const SilhouetteResult result = silhouette_score(data, labels, {metric, 999, 5, execution(3)});
    EXPECT_EQ(result.rows, 999);
    EXPECT_NEAR(result.score, by_definition(data, labels, metric), 2e-3);
    const Execution frugal{.threads = 1, .target = "baseline", .memory = 100'000};
    EXPECT_EQ(result.score, silhouette_score(data, labels, {metric, 999, 5, frugal}).score);
    EXPECT_NE(result.score, silhouette_score(data, labels, {metric, 999, 6, execution()}).score);
  }
}

TEST(SilhouetteSample, IsMeasuredAgainstAllTheRows) {
  std::vector<double> points(60'000);
  std::vector<int> labels(points.size());
  for (int i = 0; i < 60'000; ++i) {
    labels[i] = i / 3;
    points[i] = 100 * labels[i] + i % 3;
  }
  EXPECT_NEAR(silhouette_score(column(points), labels, {.sample_size = 300}).score, 0.987, 1e-3);

  for (int i = 0; i < 60'000; ++i) points[i] = i / 6e4;
  std::ranges::fill(labels, 0);
  points.back() = labels.back() = 1000;
  EXPECT_NEAR(silhouette_score(column(points), labels, {.sample_size = 300}).score, 0.9997, 1e-4);
}

TEST(SilhouetteSample, IsNotTakenUnlessAskedFor) {
  Dice dice(1);
  EXPECT_EQ(silhouette_score(make_table(dice, Pattern::noise, 20'001, 1), some_labels(dice, 20'001, 3)).rows, 20'001);
}

TEST(SilhouetteSample, CountsWeightsAsCopiesInChunksOfAnySize) {
  Dice dice(1);
  const Table data = make_table(dice, Pattern::noise, 700, 1);
  std::vector<int32_t> labels;
  std::vector<double> weights, copies;
  std::vector<int64_t> copied_labels;
  for (const double value : data.values) {
    labels.push_back(value < data.values[0] ? 0 : 2);
    const int64_t count = dice.between(0, labels.back() + 1);
    weights.push_back(0.25 * static_cast<double>(count));
    copies.insert(copies.end(), count, value);
    copied_labels.insert(copied_labels.end(), count, labels.back());
  }
  const auto score = [&](int64_t chunk_rows, int64_t sample_size) {
    const auto read = [&](int64_t begin, int64_t count) {
      return detail::LabelledRows::Chunk{detail::Rows(MatrixView(&data(begin, 0), count, 1)), &labels[begin]};
    };
    const SilhouetteOptions options{.sample_size = sample_size};
    detail::Context context(options.execution, "test");
    detail::Ranks alone;
    return sampled_silhouette(context, alone, {700, 1, 3, chunk_rows, read, weights}, options).score;
  };
  const double expected = by_definition(column(copies), copied_labels, Metric::l2);
  EXPECT_NEAR(score(700, 700), expected, 1e-10);
  EXPECT_NEAR(score(700, 600), expected, 0.02);
  EXPECT_EQ(score(700, 600), score(33, 600));
}

TEST(SilhouetteErrors, NameTheCause) {
  const auto refusal = [](const std::vector<double>& points, const std::vector<int>& labels,
                          const SilhouetteOptions& options = {}) {
    return message_of([&] { silhouette_score(column(points), labels, options); });
  };
  EXPECT_TRUE(refusal({1, 2, 3}, {4, 4, 4}).starts_with("labels: the 3 rows have 1 label, but"));
  EXPECT_TRUE(refusal({1, 2, 3}, {4, 5, 6}).starts_with("labels: the 3 rows have 3 labels, but"));
  EXPECT_EQ(refusal({1, 2, 3}, {4, 5}), "labels: there are 2 values for 3 rows");
  EXPECT_TRUE(refusal({1, NAN, 3}, {4, 4, 5}).starts_with("data: row 1"));
  EXPECT_EQ(refusal({1, 2, 3}, {4, 4, 5}, {.metric = Metric::dot}), "metric: must be l2 or cosine");
  EXPECT_TRUE(refusal({1, 2, 3}, {4, 4, 5}, {.sample_size = -1}).starts_with("sample_size is -1"));
}

}  // namespace
}  // namespace nearkit::test
