// The ranks here are threads. tests/mpi has real ones.
#include "scale.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(OnRanks);

/// Uneven shares, of which some are empty.
std::vector<int64_t> make_cuts(Dice& dice, int64_t rows, int ranks) {
  std::vector<int64_t> cuts{0, rows};
  while (std::ssize(cuts) <= ranks) cuts.push_back(dice.between(0, 3) == 0 ? cuts.back() : dice.between(0, rows));
  std::ranges::sort(cuts);
  return cuts;
}

/// The one message that three ranks end with.
template <class E = InvalidInput>
std::string common_message(const std::function<void(ThreadRanks&)>& work) {
  std::vector<std::string> messages;
  for (const std::exception_ptr& error : ThreadRanks::run(3, work)) {
    messages.push_back(error ? message_of<E>([&] { std::rethrow_exception(error); }) : "no error");
  }
  EXPECT_EQ(messages, std::vector(3, messages[0]));
  return messages[0];
}

TEST_P(OnRanks, AnySplitGivesTheBitsOfOneProcess) {
  Dice dice(2);
  for_problems(24, 1'000'000, [&](const Problem& problem) {
    KMeansOptions options = options_for(problem, dice);
    options.execution.target = GetParam();
    const MatrixView& data = problem.stored.view();
    const int64_t k = std::min<int64_t>(problem.centers.rows, options.initial_centers.rows() > 0 ? INT32_MAX : 50);
    const std::vector<int64_t> cuts = make_cuts(dice, data.rows(), dice.one_of({2, 3, 5}));
    const int64_t chunk_rows = dice.between(0, 1) == 0 ? 0 : data.rows() / 7 + 1;
    const KMeansResult expected = kmeans(data, k, options), actual = fit_on_ranks(data, cuts, k, options, chunk_rows);
    expect_same_fit(actual, expected);
    EXPECT_EQ(actual.warnings, expected.warnings);
  });
}

TEST_P(OnRanks, EmptyClustersMoveToTheSameRowsWhenThoseRepeatAcrossRanks) {
  for (const Pattern pattern : {Pattern::lattice, Pattern::few_rows}) {
    const Table data = make_table(1, pattern, 600, 3), start{12, 3, std::vector<double>(36)};
    const KMeansOptions options{.initial_centers = start, .execution = execution(1)};
    expect_same_fit(fit_on_ranks(data, {0, 0, 9, 300, 300, 600}, 12, options), kmeans(data, 12, options));
  }
}

TEST(Ranks, CollapsedRepeatsChangeNoBit) {
  const Table data = make_table(1, Pattern::lattice, 200'000, 2);
  const KMeansOptions options{.execution = {.threads = 1}};
  const KMeansResult expected = kmeans(data, 4, options),
                     actual = fit_on_ranks(data, {0, 199'000, 200'000}, 4, options);
  EXPECT_EQ(actual.centers, expected.centers);
  EXPECT_EQ(actual.scores, expected.scores);
  EXPECT_TRUE(same(actual.labels, expected.labels));
}

TEST(Ranks, AnIterationExchangesAboutTheCentersWhateverTheRows) {
  constexpr int64_t kCenters = 40, kCols = 32;
  for (const int64_t rows : {2000, 40'000}) {
    const Stored data(representable(make_table(1, Pattern::noise, rows, kCols), ElementType::float32),
                      ElementType::float32, Layout::dense);
    const auto errors = ThreadRanks::run(2, [&](ThreadRanks& ranks) {
      std::vector<int64_t> sent;
      const auto note = [&](const Progress& progress) {
        if (progress.stage == "iterating" && progress.done == std::ssize(sent)) sent.push_back(ranks.words_sent);
        return true;
      };
      detail::kmeans(ranks, detail::row_range(data.view(), ranks.rank() * rows / 2, rows / 2), kCenters,
                     {.init = Init::random, .max_iter = 4, .execution = {.threads = 1, .progress = note}});
      ASSERT_EQ(sent.size(), 5);
      for (size_t i = 1; i < sent.size(); ++i) EXPECT_LT(sent[i] - sent[i - 1], 2.5 * kCenters * kCols);
    });
    EXPECT_FALSE(errors[0]);
  }
}

TEST(Ranks, AFaultOnOneEndsAllWithItsMessage) {
  Table data = make_table(1, Pattern::noise, 300, 2);
  std::vector<double> weights(300, 1);
  const auto fit = [&](ThreadRanks& ranks) {
    const int64_t first = 100 * int64_t{ranks.rank()};
    detail::kmeans(ranks, detail::row_range(data, first, 100), 4, {.weights = {&weights[first], 100}});
  };
  EXPECT_EQ(common_message(fit), "no error");
  weights[250] = -1;
  EXPECT_EQ(common_message(fit), "weights: row 250 is -1, below 0");
  data(120, 1) = NAN;
  EXPECT_EQ(common_message(fit), "data: row 120, column 1 is NaN");
}

TEST(Ranks, ArgumentsThatDifferAreRefused) {
  const Table two = make_table(1, Pattern::noise, 10, 2), three = make_table(1, Pattern::noise, 10, 3);
  const std::vector<float> floats(20);
  const std::vector<double> weights(10, 1);
  const auto with_last = [&](const MatrixView& data, int64_t k, const KMeansOptions& options) {
    return common_message([&](ThreadRanks& ranks) {
      ranks.rank() == 2 ? detail::kmeans(ranks, data, k, options) : detail::kmeans(ranks, MatrixView(two), 2, {});
    });
  };
  EXPECT_EQ(with_last(two, 3, {}), "k or the options differ on ranks 0 and 2");
  EXPECT_EQ(with_last(two, 2, {.seed = 1}), "k or the options differ on ranks 0 and 2");
  EXPECT_EQ(with_last(three, 2, {}), "data: the number of columns differs on ranks 0 and 2");
  EXPECT_EQ(with_last({floats.data(), 10, 2}, 2, {}), "data: the element type differs on ranks 0 and 2");
  EXPECT_TRUE(with_last(two, 2, {.weights = weights}).starts_with("weights: they must be given for all rows or none"));
  EXPECT_TRUE(with_last(two, 2, {.execution = {.memory = 1}}).starts_with("the memory limit is 1 bytes"));
  EXPECT_EQ(common_message([](ThreadRanks& ranks) { detail::kmeans(ranks, MatrixView(), 1, {}); }),
            "data: none of the 3 ranks has a row");
}

TEST(Ranks, OneCanCancelAllAtAnyStep) {
  const Table data = make_table(1, Pattern::noise, 100, 2);
  int steps = 0;
  for (std::string message; message != "no error"; ++steps) {
    message = common_message<Cancelled>([&](ThreadRanks& ranks) {
      int calls = 0;
      const auto go_on = [&](const Progress&) { return ranks.rank() != 1 || calls++ < steps; };
      detail::kmeans(ranks, MatrixView(data), 5, {.max_iter = 3, .execution = {.progress = go_on}});
    });
  }
  EXPECT_GT(steps, 6);
}

}  // namespace
}  // namespace nearkit::test
