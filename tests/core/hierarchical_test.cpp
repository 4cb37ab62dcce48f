#include "scale.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(TwoLevels);

TEST_P(TwoLevels, HaveTheBaselinesBitsAndGoOnAsLloyd) {
  for_problems(32, 300'000, [](const Problem& p) {
    KMeansOptions options{.init = Init::hierarchical,
                          .max_iter = 0,
                          .weights = p.weights,
                          .seed = 3,
                          .metric = p.metric,
                          .execution = {.threads = 1, .target = "baseline"}};
    const KMeansResult start = kmeans(p.stored.view(), p.centers.rows, options);
    EXPECT_TRUE(same(start.labels, oracle::assign(p.data, start.centers, {}, p.metric).labels));
    options.execution = execution(p.threads);
    EXPECT_TRUE(same(kmeans(p.stored.view(), p.centers.rows, options).centers.values, start.centers.values));
    if (p.metric == Metric::cosine) return;  // Given centers are normalised again.
    options.max_iter = 2;
    const KMeansResult further = kmeans(p.stored.view(), p.centers.rows, options);
    options.initial_centers = start.centers;
    expect_same_fit(further, kmeans(p.stored.view(), p.centers.rows, options));
  });
}

TEST(Hierarchical, BeatsKMeansPlusPlusBeforeAnyIteration) {
  const Table data = make_table(1, Pattern::noise, 4000, 6);
  const KMeansResult start = kmeans(data, 200, {.init = Init::hierarchical, .max_iter = 0});
  EXPECT_LT(start.inertia, 0.9 * kmeans(data, 200, {.max_iter = 0}).inertia);
  EXPECT_GT(std::ranges::min(start.counts), 0);
  EXPECT_EQ(
      kmeans(data, 200, {.init = Init::hierarchical, .max_iter = 0, .execution = {.threads = 3, .memory = 3 << 20}})
          .centers,
      start.centers);
}

TEST(Hierarchical, UsesOnlyRowsWithWeight) {
  const Table data = column({1, 100, 2, 200, 3, 300});
  const std::vector<double> weights{1, 0, 1, 0, 1, 0};
  const KMeansResult fit = kmeans(data, 5, {.init = Init::hierarchical, .max_iter = 0, .weights = weights});
  EXPECT_EQ(std::pair(fit.inertia, std::ranges::max(fit.centers.values)), std::pair(0.0, 3.0));
}

TEST(Hierarchical, ResumesEveryCheckpointToTheSameBits) {
  const Table data = make_table(1, Pattern::noise, 300, 3);
  std::vector<std::string> states;
  KMeansOptions options{.init = Init::hierarchical, .n_init = 3, .max_iter = 2};
  options.checkpoint = {.save = [&](std::string_view state) { states.emplace_back(state); }, .every_seconds = 0};
  const KMeansResult whole = kmeans(data, 20, options);
  EXPECT_GT(states.size(), 6);
  for (const std::string& state : states) {
    options.checkpoint = {.saved = state};
    EXPECT_EQ(kmeans(data, 20, options).centers, whole.centers);
  }
}

TEST(Hierarchical, IsRefusedByNameForStreamsAndRanks) {
  const Table data = make_table(1, Pattern::noise, 50, 3);
  const std::string refusal = "init is hierarchical, which needs all the rows in memory, and they are ";
  ViewSource source(data);
  EXPECT_EQ(message_of([&] { kmeans(source, 4, {.init = Init::hierarchical}); }), refusal + "streamed");
  const auto on_rank = [&](ThreadRanks& ranks) {
    detail::kmeans(ranks, MatrixView(data), 4, {.init = Init::hierarchical});
  };
  for (const std::exception_ptr& error : ThreadRanks::run(2, on_rank)) {
    ASSERT_TRUE(error);
    EXPECT_EQ(message_of([&] { std::rethrow_exception(error); }), refusal + "spread over ranks");
  }
}

}  // namespace
}  // namespace nearkit::test
