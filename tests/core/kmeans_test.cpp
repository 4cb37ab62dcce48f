#include <bit>
#include <cmath>

#include "fixture.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(KMeans);

using Values = std::vector<double>;
using Warnings = std::vector<std::string>;

TEST_P(KMeans, MatchesTheOracle) {
  for_problems(150, 1'000'000, [](const Problem& p) {
    const KMeansResult result = expect_lloyd(
        p.data, p.centers, p.weights,
        {.max_iter = 6, .min_improvement = 0, .metric = p.metric, .execution = execution(p.threads)}, p.stored.view());
    EXPECT_EQ(result.target, GetParam());
  });
}

TEST_P(KMeans, LongFitsMatchTheOracle) {
  for (const Pattern pattern : {Pattern::blobs, Pattern::noise, Pattern::offset, Pattern::uneven_columns}) {
    for (const auto& [cols, k] : {std::pair(2, 20), {3, 300}, {130, 12}}) {
      SCOPED_TRACE(testing::Message() << "pattern " << static_cast<int>(pattern) << ", " << cols << " columns");
      const Table data = make_table(cols, pattern, std::max<int64_t>(scaled(cols > 3 ? 1000 : 3000), 500), cols);
      expect_lloyd(data, first_rows(data, k), {}, {.min_improvement = 0});
    }
  }
}

TEST_P(KMeans, MoreThanAThousandClustersMatchTheOracle) {
  for (const int64_t cols : {2, 17}) {
    const Table data = make_table(1, Pattern::blobs, 2049, cols);
    expect_lloyd(data, first_rows(data, 1057), {}, {.max_iter = 3, .min_improvement = 0});
  }
}

TEST_P(KMeans, LabelsAndInertiaBelongToTheReturnedCenters) {
  const Table data = make_table(1, Pattern::noise, 500, 4);
  for (const int max_iter : {0, 1, 2, 100}) {
    const KMeansResult result = fit(data, 9, {.max_iter = max_iter});
    const AssignResult expected = oracle::assign(data, result.centers);
    EXPECT_TRUE(same(result.labels, expected.labels));
    EXPECT_TRUE(same(result.counts, oracle::aggregate(data, expected.labels, 9, {}).counts));
    EXPECT_TRUE(agree(result.inertia, expected.inertia));
    EXPECT_EQ(result.scores.back(), result.inertia / 500);
  }
}

TEST_P(KMeans, AnyLayoutGivesWhatItsDenseCopyGives) {
  for (const int64_t cols : {3, 21}) {
    for (const ElementType type : {ElementType::uint8, ElementType::int16, ElementType::float32}) {
      const Table data = representable(make_table(1, Pattern::blobs, 300, cols), type);
      const KMeansResult expected = fit(data, 7);
      for (int layout = 0; layout < kLayouts; ++layout) {
        expect_same_fit(fit(Stored(data, type, static_cast<Layout>(layout)).view(), 7), expected);
      }
    }
  }
}

TEST_P(KMeans, CountsAndSumsPassTheLimitOfFloat32) {
  constexpr int64_t kRows = 1 << 25;
  std::vector<float> data(kRows, 1);
  for (float *row = data.data(), *end = row + kRows; row < end; row += 2) row[1] = -1;
  const KMeansResult result = fit({data.data(), kRows, 1}, 1);
  EXPECT_EQ(result.inertia, kRows);
  EXPECT_EQ(result.counts, std::vector{kRows});
}

TEST_P(KMeans, WarnsOfTooFewDistinctRows) {
  for (const Init init : {Init::kmeans_plusplus, Init::random}) {
    const KMeansResult result = fit(column({0, 0, 0, 7, 7}), 3, {.init = init});
    EXPECT_EQ(result.inertia, 0);
    EXPECT_TRUE(result.converged);
    EXPECT_EQ(result.warnings,
              Warnings{"the data has only 2 distinct rows with weight, so 1 of the 3 clusters is empty"});
  }
  EXPECT_EQ(fit(column({0, -0.0, 0}), 3).warnings,
            Warnings{"the data has only 1 distinct row with weight, so 2 of the 3 clusters are empty"});
  EXPECT_EQ(fit(column({0, 1e-200}), 2).warnings,
            Warnings{"the data has only 1 distinct row with weight, counting as equal those whose squared distance "
                     "underflows, so 1 of the 2 clusters is empty"});
}

TEST_P(KMeans, EqualStartingCentersComeApart) {
  const Table start = column({2, 2});
  EXPECT_EQ(fit(column({2, 2, 9}), 2, {.initial_centers = start}).centers.values, (Values{2, 9}));
}

TEST_P(KMeans, EmptyClustersTakeTheFarthestDistinctRowsWithWeight) {
  const Table start = column({100, 0, 100, 100});
  const Values weights{1, 1, 1, 1, 0, 1, 1};
  const KMeansResult result =
      fit(column({0, -5, 9, 9, 20, 5, 6}), 4, {.initial_centers = start, .max_iter = 1, .weights = weights});
  EXPECT_EQ(result.centers.values, (Values{9, 4, 6, -5}));
}

TEST_P(KMeans, SquaresBeyondFloat32AreNoObstacle) {
  const std::vector<float> data{-1e20F, 0, 1e20F};
  const KMeansResult result = fit({data.data(), 3, 1}, 3);
  EXPECT_EQ(sorted(result.centers.values), Values(data.begin(), data.end()));
  EXPECT_EQ(result.inertia, 0);
}

TEST_P(KMeans, IntegerWeightsEqualRepeatedRows) {
  for (const Metric metric : {Metric::l2, Metric::cosine}) {
    for (const int64_t cols : {3, 20}) {
      const Table data = make_table(1, Pattern::noise, 400, cols), start = first_rows(data, 11);
      std::vector<uint8_t> weights(data.rows);
      Table repeated{0, cols};
      for (int64_t i = 0; i < data.rows; ++i) {
        weights[i] = (i + 1) * 7 % 5;
        for (int copy = 0; copy < weights[i]; ++copy, ++repeated.rows) {
          repeated.values.insert(repeated.values.end(), &data(i, 0), &data(i, 0) + cols);
        }
      }
      const KMeansResult a = fit(data, 11, {.initial_centers = start, .weights = weights, .metric = metric});
      const KMeansResult b = fit(repeated, 11, {.initial_centers = start, .metric = metric});
      EXPECT_TRUE(same(a.centers.values, b.centers.values));
      EXPECT_TRUE(agree(a.inertia, b.inertia));
    }
  }
}

TEST_P(KMeans, TheUnitOfTheWeightsChangesOnlyTheInertia) {
  Dice dice(1);
  const Table data = make_table(dice, Pattern::blobs, 300, 3);
  const Values weights = make_table(dice, Pattern::blobs, 300, 1).values;
  const KMeansResult expected = fit(data, 8, {.weights = weights});
  for (const int exponent : {-1000, 900}) {
    Values other = weights;
    for (double& weight : other) weight = std::ldexp(weight, exponent);
    KMeansResult result = fit(data, 8, {.weights = other});
    result.inertia = std::ldexp(result.inertia, -exponent);
    expect_same_fit(result, expected);
  }
}

TEST_P(KMeans, AClusterOfTinyWeightsKeepsItsMean) {
  for (const ElementType type : {ElementType::int16, ElementType::float32, ElementType::float64}) {
    const Table data = representable(column({0.4, 0.7, 1, 10.1, 10.7, 12, 50, 51}), type), start = column({0, 9, 40});
    const Values weights{5e-324, 2e-323, 1e-322, 1e-310, 3e-310, 7e-311, 1, 1};
    expect_lloyd(data, start, weights, {}, Stored(data, type, Layout::dense).view());
  }
}

TEST_P(KMeans, CosineSeesOnlyDirections) {
  const Table data = make_table(1, Pattern::noise, 300, 20);
  Table stretched = data;
  for (int64_t i = 0; i < std::ssize(data.values); ++i) {
    stretched.values[i] = std::ldexp(data.values[i], static_cast<int>(i / data.cols) - 150);
  }
  const KMeansResult result = fit(stretched, 6, {.metric = Metric::cosine});
  expect_same_fit(result, fit(data, 6, {.metric = Metric::cosine}));
  const Table origin{1, 20, Values(20)};
  for (int i = 0; i < 6; ++i) EXPECT_NEAR(oracle::true_distance(result.centers, i, origin, 0), 1, 1e-15);
}

TEST_P(KMeans, UnderCosineAZeroMeanIsAnEmptyCluster) {
  const Table data{3, 2, {0, 5, 3, 0, -4, 0}}, start{2, 2, {0, -2, 0, 1}};
  const KMeansResult result = expect_lloyd(data, start, {}, {.max_iter = 1, .metric = Metric::cosine});
  EXPECT_EQ(result.centers.values, (Values{1, 0, 0, 1}));
}

// Users rely on a seed giving the same fit in every release.
TEST_P(KMeans, ASeedKeepsItsBits) {
  const auto fingerprint = [](int64_t cols, Init init) {
    const KMeansResult result = fit(make_table(1, Pattern::blobs, 1000, cols), 12, {.init = init, .seed = 2024});
    uint64_t hash = result.iterations;
    for (const double value : result.centers.values) hash = hash * 1'000'003 + std::bit_cast<uint64_t>(value);
    return hash;
  };
  EXPECT_EQ(fingerprint(3, Init::kmeans_plusplus), 16318787820463591617U);
  EXPECT_EQ(fingerprint(40, Init::kmeans_plusplus), 7385014622724642691U);
  EXPECT_EQ(fingerprint(3, Init::random), 2557304753524273047U);
}

}  // namespace
}  // namespace nearkit::test
