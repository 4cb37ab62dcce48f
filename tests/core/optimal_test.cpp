#include <map>

#include "scale.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(OptimalStart);

/// Distinct values with their weights, and the errors of their stretches from differences alone.
class Line {
 public:
  Line(const Table& data, const std::vector<double>& weights) {
    std::map<double, long double> merged;
    for (int64_t row = 0; row < data.rows; ++row) {
      if (weights.empty() || weights[row] > 0) merged[data(row, 0)] += weights.empty() ? 1 : weights[row];
    }
    points_.assign(merged.begin(), merged.end());
    errors_ = std::vector(size() + 1, std::vector<long double>(size() + 1));
    for (size_t begin = 0; begin < size(); ++begin) {
      long double pairs = 0, weight = 0;
      for (size_t last = begin; last < size(); ++last) {
        const auto [x, w] = points_[last];
        for (const auto& [y, v] : std::span(points_).subspan(begin, last - begin)) pairs += w * v * (x - y) * (x - y);
        errors_[begin][last + 1] = pairs / (weight += w);
      }
    }
  }

  /// Tries every way to cut the values from `begin` on.
  [[nodiscard]] long double least_error(int64_t k, size_t begin = 0) {
    if (k == 1 || begin == size()) return errors_[begin].back();
    const auto [known, fresh] = least_.try_emplace({k, begin}, HUGE_VALL);
    for (size_t end = begin + 1; fresh && end <= size(); ++end) {
      known->second = std::min(known->second, errors_[begin][end] + least_error(k - 1, end));
    }
    return known->second;
  }

  /// Of the clusters that these centers make, each around its true mean.
  [[nodiscard]] long double error_of(const Table& centers) const {
    const auto label = [&](size_t i) {
      return std::ranges::min_element(centers.values, {}, [&](double c) { return std::abs(c - points_[i].first); });
    };
    long double error = 0;
    for (size_t begin = 0, end = 1; end <= size(); ++end) {
      if (end == size() || label(end) != label(begin)) error += errors_[std::exchange(begin, end)][end];
    }
    return error;
  }

 private:
  [[nodiscard]] size_t size() const { return points_.size(); }

  std::vector<std::pair<long double, long double>> points_;
  std::vector<std::vector<long double>> errors_;
  std::map<std::pair<int64_t, size_t>, long double> least_;
};

TEST(Optimal, HasTheErrorOfAnExhaustiveSearch) {
  for (int seed = 0; seed < 600 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const int64_t rows = dice.one_of({1, 2, 5, 12, 30, 70}), k = dice.between(1, std::min<int64_t>(rows, 20));
    Table data = make_table(dice, static_cast<Pattern>(seed % kPatterns), rows, 1);
    // Groups so far apart that the error of joining two has no digit in common with that within one.
    for (double& value : data.values) value += seed % 7 == 0 ? 1e11 * static_cast<double>(dice.between(-2, 2)) : 0;
    const std::vector<double> weights = seed % 3 == 0 ? std::vector<double>() : make_weights(dice, rows);
    const Table centers = kmeans(data, k, {.init = Init::optimal, .max_iter = 0, .weights = weights}).centers;
    Line line(data, weights);
    EXPECT_LE(line.error_of(centers), line.least_error(k) * (1 + 1e-11L));
  }
}

TEST(Optimal, FindsTheSameClustersUnderALargeOffset) {
  Table data = make_table(1, Pattern::noise, 3000, 1);
  for (double& value : data.values) value = std::round(value * 1024);
  const KMeansResult near_zero = kmeans(data, 16, {.init = Init::optimal});
  EXPECT_TRUE(std::ranges::is_sorted(near_zero.centers.values));
  EXPECT_EQ(std::pair(near_zero.iterations, near_zero.converged), std::pair(1, true));
  for (double& value : data.values) value += 0x1p48;
  EXPECT_TRUE(same(kmeans(data, 16, {.init = Init::optimal}).labels, near_zero.labels));
}

TEST(Optimal, FindsItsWayBackWithoutKeepingEveryLayer) {
  // The best clusters of evenly spaced values are of one size.
  constexpr int64_t kSize = 1500, kClusters = 45;
  Table data{kSize * kClusters, 1};
  for (int64_t row = 0; row < data.rows; ++row) data.values.push_back(static_cast<double>(row * 7919 % data.rows));
  EXPECT_TRUE(same(kmeans(data, kClusters, {.init = Init::optimal}).counts, std::vector(kClusters, kSize)));
}

TEST_P(OptimalStart, HasTheBaselinesBitsForAnyLayoutAndSeed) {
  for (int seed = 0; seed < scaled(24); ++seed) {
    Dice dice(seed);
    const auto type = static_cast<ElementType>(seed % kElementTypes);
    const Table data = representable(make_table(dice, Pattern::blobs, 300, 1), type);
    const std::vector<double> weights = make_weights(dice, data.rows);
    const Stored stored(data, type, static_cast<Layout>(dice.between(0, kLayouts - 1)));
    expect_same_fit(
        kmeans(stored.view(), 9, {.init = Init::optimal, .weights = weights, .seed = 7, .execution = execution(3)}),
        kmeans(data, 9, {.init = Init::optimal, .weights = weights, .execution = {.target = "baseline"}}));
  }
}

TEST(Optimal, MakesOneStartAndResumesItsCheckpoints) {
  const Table data = column({9, 1, 2, 1, 9});
  std::vector<std::string> states;
  KMeansOptions options{.init = Init::optimal, .n_init = 3};
  options.checkpoint = {.save = [&](std::string_view state) { states.emplace_back(state); }, .every_seconds = 0};
  const KMeansResult fit = kmeans(data, 4, options);
  EXPECT_EQ(fit.centers, column({1, 2, 9, 1}));
  EXPECT_EQ(fit.warnings, (std::vector<std::string>{
                              "n_init is 3, but optimal centers make one start",
                              "the data has only 3 distinct rows with weight, so 1 of the 4 clusters is empty"}));
  ASSERT_FALSE(states.empty());
  for (const std::string& state : states) {
    options.checkpoint = {.saved = state};
    EXPECT_EQ(kmeans(data, 4, options).centers, fit.centers);
  }
}

TEST(Optimal, IsRefusedByNameWhereItDoesNotApply) {
  const Table wide = make_table(1, Pattern::noise, 50, 3), data = make_table(1, Pattern::noise, 50, 1);
  ViewSource source(data);
  const std::string start = "init is optimal, which ";
  EXPECT_EQ(message_of([&] { kmeans(wide, 4, {.init = Init::optimal}); }), start + "needs one column, and there are 3");
  EXPECT_EQ(message_of([&] { kmeans(data, 2, {.init = Init::optimal, .metric = Metric::cosine}); }),
            start + "needs the metric l2");
  EXPECT_EQ(message_of([&] { kmeans(source, 4, {.init = Init::optimal}); }),
            start + "needs all the rows in memory, and they are streamed");
  EXPECT_EQ(message_of([&] { train_codebooks(wide, 3, 4, {.init = Init::optimal}); }), start + "codebooks do not take");
}

}  // namespace
}  // namespace nearkit::test
