#include <list>

#include "fixture.h"

namespace nearkit::test {
namespace {

class Batches : public OnTarget {
 protected:
  static void expect_single_fits(std::span<const KMeansProblem> problems, int64_t k, KMeansOptions options) {
    const KMeansBatchResult batch = kmeans_batch(problems, k, options);
    KMeansBatchResult singles;
    for (const KMeansProblem& problem : problems) {
      options.weights = problem.weights;
      options.initial_centers = problem.initial_centers;
      if (is_gpu()) options.execution.target = "auto";
      const KMeansResult one = kmeans(problem.data, k, options);
      singles.centers.values.insert(singles.centers.values.end(), one.centers.values.begin(), one.centers.values.end());
      singles.labels.insert(singles.labels.end(), one.labels.begin(), one.labels.end());
      singles.counts.insert(singles.counts.end(), one.counts.begin(), one.counts.end());
      singles.inertias.push_back(one.inertia);
      singles.iterations.push_back(one.iterations);
      singles.converged.push_back(one.converged ? 1 : 0);
    }
    EXPECT_TRUE(same(batch.centers.values, singles.centers.values));
    EXPECT_TRUE(same(batch.labels, singles.labels));
    EXPECT_EQ(std::tie(batch.counts, batch.inertias, batch.iterations, batch.converged),
              std::tie(singles.counts, singles.inertias, singles.iterations, singles.converged));
  }
};
INSTANTIATE_TEST_SUITE_P(, Batches, testing::ValuesIn(target_names(std::nullopt)), name_of_case);

/// A GPU fits problems that are alike in one stack. These differ in their sizes, offsets and scales, stop at different
/// times, and may have empty clusters.
TEST_P(Batches, ProblemsOfOneKindHaveTheBitsOfTheirOwnFits) {
  for (int seed = 0; seed < 24 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const int64_t cols = dice.one_of({1, 3, 20, 70}), k = dice.one_of({2, 7, 66});
    const auto type =
        dice.one_of({ElementType::float32, ElementType::float64, ElementType::float16, ElementType::uint8});
    const auto pattern = dice.one_of({Pattern::blobs, Pattern::blobs, Pattern::noise, Pattern::few_rows});
    const bool weighted = seed % 3 == 0, cosine = seed % 4 == 1 && type != ElementType::uint8;
    std::list<Stored> stored;
    std::list<std::vector<double>> weights;
    std::list<Table> starts;
    std::vector<KMeansProblem> problems(5);
    for (KMeansProblem& problem : problems) {
      Table data = make_table(dice, pattern, dice.between(129, 256), cols);
      const double scale = dice.one_of({0.25, 1.0}), offset = dice.one_of({0.5, 300.0});
      for (double& value : data.values) value = std::abs(value) * scale + (type == ElementType::uint8 ? 0 : offset);
      problem.data = stored.emplace_back(representable(data, type), type, Layout::padded).view();
      if (weighted) problem.weights = weights.emplace_back(make_weights(dice, data.rows));
      if (seed % 5 == 2) problem.initial_centers = starts.emplace_back(make_table(dice, Pattern::blobs, k, cols));
    }
    expect_single_fits(problems, k,
                       {.init = dice.one_of({Init::kmeans_plusplus, Init::random}),
                        .n_init = seed % 5 == 3 ? 2 : 1,
                        .max_iter = dice.one_of({0, 3, 12}),
                        .tol = dice.one_of({0.0, 0.0, 1e-3}),
                        .metric = cosine ? Metric::cosine : Metric::l2,
                        .execution = execution(2)});
  }
}

TEST_P(Batches, EachProblemHasTheBitsOfItsOwnFit) {
  for (int seed = 0; seed < (is_gpu() ? 4 : scaled(200)) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const int64_t cols = seed % 2 == 0 ? 1 : dice.one_of({2, 5, 17, 64}), k = scaled(dice.one_of({1, 3, 16, 40}));
    std::list<Stored> stored;
    std::list<std::vector<double>> weights;
    std::list<Table> starts;
    std::vector<KMeansProblem> problems(is_gpu() ? 2 : dice.between(1, 6));
    for (KMeansProblem& problem : problems) {
      const int64_t rows = k + scaled(dice.one_of({0, 1, 31, 128, 700, cols == 1 ? 2500 : 64}));
      const auto pattern = static_cast<Pattern>(dice.between(0, kPatterns - 1));
      const auto type =
          seed % 3 == 0 ? static_cast<ElementType>(dice.between(0, kElementTypes - 1)) : ElementType::float64;
      const Table data = representable(make_table(dice, pattern, rows, cols), type);
      problem.data = stored.emplace_back(data, type, static_cast<Layout>(dice.between(0, kLayouts - 1))).view();
      if (dice.between(0, 1) == 0) problem.weights = weights.emplace_back(make_weights(dice, rows));
      if (dice.between(0, 3) == 0) problem.initial_centers = starts.emplace_back(make_table(dice, pattern, k, cols));
    }
    expect_single_fits(problems, k,
                       {.init = static_cast<Init>(dice.between(0, cols == 1 ? 3 : 2)),
                        .n_init = dice.one_of({1, 1, 2}),
                        .max_iter = is_gpu() ? 2 : dice.one_of({0, 3, 100}),
                        .tol = dice.one_of({0.0, 1e-3}),
                        .seed = static_cast<uint64_t>(seed),
                        .execution = execution(static_cast<int>(dice.between(1, 3)))});
  }
}

TEST_P(Batches, LargeAndSmallProblemsMixUnderAnyLimit) {
  std::vector<Table> tables;
  for (const int64_t rows : {30, 9000, 3500, 3500, 3500, 50}) {
    tables.push_back(make_table(tables.size(), Pattern::noise, is_gpu() ? 30 : rows, 20));
  }
  std::vector<KMeansProblem> problems;
  problems.reserve(tables.size());
  for (const Table& table : tables) problems.push_back({table});
  KMeansOptions options{.max_iter = 2, .metric = Metric::cosine, .execution = execution(2)};
  expect_single_fits(problems, 20, options);
  if (is_gpu()) return;
  const KMeansBatchResult unlimited = kmeans_batch(problems, 20, options);
  for (options.execution.memory = 1;;) {
    try {
      EXPECT_EQ(kmeans_batch(problems, 20, options).centers, unlimited.centers);
      break;
    } catch (const InvalidInput& error) {
      ASSERT_GT(error.needed_bytes(), options.execution.memory) << error.what();
      options.execution.memory = error.needed_bytes();
    }
  }
  EXPECT_GT(options.execution.memory, 1);
}

TEST(Batch, CentersThatRoundingCannotTellApartTieToTheLowest) {
  const Table data = column({-1e17, 0, 1, 2, 1e17}), start = column({1, 2, 0, 1});
  const std::array problems{KMeansProblem{data}};
  EXPECT_EQ(kmeans_batch(problems, 4, {.initial_centers = start, .max_iter = 0}).labels,
            (std::vector<int32_t>{0, 2, 0, 1, 0}));
}

TEST(Batch, NamesTheFirstBadProblem) {
  const Table good = column({1, 2, 3}), bad = column({1, NAN, 3}), wide{3, 2, std::vector<double>(6)};
  const Table huge{40, 1, make_table(1, Pattern::lattice, 40, 1).values};
  const std::vector<double> zeros(3), heavy(40, 1e308);
  const auto refusal = [&](const KMeansProblem& problem, const KMeansOptions& options = {}) {
    std::vector<KMeansProblem> problems(50, {good});
    problems[7] = problems[8] = problem;
    return message_of([&] { kmeans_batch(problems, 2, options); });
  };
  EXPECT_EQ(refusal({bad}), "problem 7: data: row 1, column 0 is NaN");
  EXPECT_EQ(refusal({wide}), "problem 7: data: there are 2 columns, but problem 0 has 1");
  EXPECT_EQ(refusal({column({1})}), "problem 7: k is 2, but must be from 1 to the number of rows, 1");
  EXPECT_EQ(refusal({good, zeros}), "problem 7: weights: all 3 are 0");
  EXPECT_EQ(refusal({good, heavy}), "problem 7: weights: there are 40 values for 3 rows");
  EXPECT_EQ(refusal({good, {}, good}), "problem 7: initial_centers: there are 3 rows, but k is 2");
  EXPECT_EQ(refusal({huge, heavy}, {.execution = {.threads = 1}}),
            "problem 7: data: the sum of the squared distances overflows float64");
  EXPECT_EQ(refusal({good}, {.max_iter = -1}), "max_iter is -1, but must be at least 0");
  EXPECT_EQ(refusal({good}, {.checkpoint = {.saved = "state"}}), "checkpoint: a batch takes none");
  EXPECT_EQ(message_of([] { kmeans_batch({}, 2); }), "problems: there are none; at least one is needed");
}

TEST(Batch, WarnsOfTheFirstProblemsAndCanBeCancelled) {
  const Table good = column({1, 2, 3}), flat = column({1, 1, 1});
  std::vector<KMeansProblem> problems(30, {flat});
  problems[0] = {good};
  const std::vector<std::string> warnings = kmeans_batch(problems, 2, {.execution = {.threads = 3}}).warnings;
  ASSERT_EQ(warnings.size(), 11);
  EXPECT_EQ(warnings[0], "problem 1: the data has only 1 distinct row with weight, so 1 of the 2 clusters is empty");
  EXPECT_EQ(warnings[10], "in all, 29 problems have warnings");
  const auto stop = [](const Progress& progress) { return progress.done < 5; };
  EXPECT_THROW(kmeans_batch(problems, 2, {.execution = {.threads = 1, .progress = stop}}), Cancelled);
}

}  // namespace
}  // namespace nearkit::test
