#include "fixture.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(Stopping);

/// Uniform noise, on which Lloyd's algorithm takes dozens of iterations.
const Table& slow_data() {
  static const Table data = make_table(3, Pattern::noise, 1500, 3);
  return data;
}

Table slow_start() { return first_rows(slow_data(), 10); }

TEST_P(Stopping, WhenNoLabelChanges) {
  const KMeansResult full = expect_lloyd(slow_data(), slow_start(), {}, {.min_improvement = 0});
  ASSERT_TRUE(full.converged);
  const KMeansResult just_enough =
      expect_lloyd(slow_data(), slow_start(), {}, {.max_iter = full.iterations, .min_improvement = 0});
  EXPECT_TRUE(just_enough.converged);
  const KMeansResult cut_short =
      expect_lloyd(slow_data(), slow_start(), {}, {.max_iter = full.iterations - 1, .min_improvement = 0});
  EXPECT_FALSE(cut_short.converged);
  EXPECT_TRUE(same(cut_short.labels, full.labels));
}

TEST_P(Stopping, WhenTheScoreIsZero) {
  const KMeansResult result = expect_lloyd(column({1, 5, 1}), column({5, 1}), {}, {.min_improvement = 0});
  EXPECT_EQ(result.iterations, 0);
  EXPECT_TRUE(result.converged);
}

TEST_P(Stopping, WhenTheImprovementIsSmall) {
  int previous = 0;
  for (const double share : {1.0, 3e-2, 1e-3, 0.0}) {
    const KMeansResult result = expect_lloyd(slow_data(), slow_start(), {}, {.min_improvement = share});
    EXPECT_TRUE(result.converged);
    EXPECT_GT(result.iterations, previous) << share;
    previous = result.iterations;
  }
}

TEST_P(Stopping, WhenTheCentersBarelyMove) {
  Dice dice(1);
  for (const Metric metric : {Metric::l2, Metric::cosine}) {
    for (const std::vector<double>& weights : {std::vector<double>(), make_weights(dice, slow_data().rows)}) {
      const auto iterations = [&](double tol) {
        return expect_lloyd(slow_data(), slow_start(), weights, {.min_improvement = 0, .tol = tol, .metric = metric})
            .iterations;
      };
      EXPECT_LT(iterations(0.3), iterations(1e-3));
    }
  }
}

TEST_P(Stopping, TolIsAShareOfTheMeanVariance) {
  // The columns' variances are 124/3 and 0. The first update moves the second center from 1 to 9.6.
  const Table data{6, 2, {0, 1, 2, 1, 4, 1, 12, 1, 12, 1, 18, 1}}, start{2, 2, {0, 1, 1, 1}};
  const double variance = 62.0 / 3, movement = 8.6 * 8.6;
  const auto iterations = [&](double tol) {
    return fit(data, 2, {.initial_centers = start, .min_improvement = 0, .tol = tol}).iterations;
  };
  EXPECT_EQ(iterations(movement / variance * 1.001), 1);
  EXPECT_EQ(iterations(movement / variance * 0.999), 2);
}

TEST_P(Stopping, ZeroIterationsOnlyAssign) {
  const KMeansResult result = expect_lloyd(slow_data(), slow_start(), {}, {.max_iter = 0});
  EXPECT_EQ(result.centers, slow_start());
  EXPECT_FALSE(result.converged);
}

TEST_P(Stopping, NotWhileAClusterIsEmptyAndARowLiesOffItsCenter) {
  // The first update puts the empty cluster on the row at 100, where the first center goes too and wins the tie.
  const Table data = column({0, 1, 100}), start = column({60, 0, 1000});
  const KMeansResult result = expect_lloyd(data, start, {}, {.min_improvement = 1, .tol = 1e9});
  EXPECT_EQ(result.counts, (std::vector<int64_t>{1, 1, 1}));
  EXPECT_TRUE(result.warnings.empty());

  const KMeansResult cut_short = expect_lloyd(data, start, {}, {.max_iter = 1});
  EXPECT_FALSE(cut_short.converged);
  EXPECT_EQ(cut_short.warnings, std::vector<std::string>{"max_iter was reached while 1 of the 3 clusters is empty"});
}

TEST_P(Stopping, ScoresStayAccurateWhenTheyFallByManyOrders) {
  Table data = make_table(1, Pattern::noise, 600, 2);
  for (int64_t i = 0; i < data.rows; ++i) data(i, 0) += i < 12 || i % 2 == 0 ? 0 : 1e10;
  const KMeansResult result = expect_lloyd(data, first_rows(data, 12), {}, {.min_improvement = 0});
  EXPECT_LT(result.scores.back(), 1e-12 * result.scores.front());
}

TEST_P(Stopping, MoreStartsKeepTheBest) {
  const Table data = make_table(2, Pattern::blobs, 400, 5);
  for (const Init init : {Init::kmeans_plusplus, Init::random}) {
    const KMeansResult first = fit(data, 15, {.init = init});
    KMeansResult best = first;
    for (int starts = 2; starts <= 6; ++starts) {
      const KMeansResult result = fit(data, 15, {.init = init, .n_init = starts});
      if (result.inertia >= best.inertia) expect_same_fit(result, best);
      best = result;
    }
    EXPECT_LT(best.inertia, first.inertia);
    EXPECT_TRUE(same(best.labels, oracle::assign(data, best.centers).labels));
  }
}

TEST_P(Stopping, TheEarliestStartWinsATie) {
  const Table data = column({1, 2, 4, 8, 16, 32});
  expect_same_fit(fit(data, 6, {.n_init = 5}), fit(data, 6));
}

TEST_P(Stopping, GivenCentersMakeOneStart) {
  const Table start = column({0, 9});
  EXPECT_EQ(fit(column({0, 1, 9}), 2, {.initial_centers = start, .n_init = 3}).warnings,
            std::vector<std::string>{"n_init is 3, but given centers make one start"});
}

TEST_P(Stopping, WeightlessRowsDoNotEndAFitByTol) {
  Table data = slow_data();
  const Table start = slow_start();
  std::vector<double> weights(data.rows, 1000);
  weights.back() = 0;
  const KMeansOptions options{.initial_centers = start, .min_improvement = 0, .tol = 1e-4, .weights = weights};
  const KMeansResult plain = fit(data, start.rows, options);
  EXPECT_GT(plain.iterations, 2);
  data.values.back() = -1e6;
  const KMeansResult result = fit(data, start.rows, options);
  EXPECT_EQ(result.centers, plain.centers);
  EXPECT_TRUE(result.warnings.empty());
}

}  // namespace
}  // namespace nearkit::test
