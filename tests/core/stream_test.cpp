#include "child.h"
#include "scale.h"
#include "sums/cluster_sums.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(Streaming);
NEARKIT_SUITE(StreamedJobs);

KMeansResult fit_in_chunks(RowSource& source, int64_t chunk_rows, int64_t k, const KMeansOptions& options) {
  detail::Ranks alone;
  return detail::kmeans(alone, {source, chunk_rows}, k, options);
}

/// The bytes that a refusal says the job needs.
int64_t least_memory(const std::function<void(int64_t)>& job) {
  const std::string message = message_of([&] { job(1); }), start = "the memory limit is 1 bytes, but this job needs ";
  EXPECT_TRUE(message.starts_with(start)) << message;
  return std::stoll(message.substr(start.size()));
}

TEST_P(Streaming, GivesTheBitsOfAFitInMemory) {
  Dice dice(1);
  for_problems(40, 3'000'000, [&](const Problem& problem) {
    KMeansOptions options = options_for(problem, dice);
    options.execution.target = GetParam();
    const KMeansResult expected = kmeans(problem.stored.view(), problem.centers.rows, options);
    ViewSource source(problem.stored.view());
    const int64_t chunk_rows = source.rows() / dice.between(1, 5) + 1;
    const KMeansResult actual = fit_in_chunks(source, chunk_rows, problem.centers.rows, options);
    expect_same_fit(actual, expected);
    EXPECT_EQ(actual.warnings, expected.warnings);
  });
}

TEST_P(Streaming, EmptyClustersMoveToTheSameRowsWhenThoseRepeatAcrossChunks) {
  for (const Pattern pattern : {Pattern::lattice, Pattern::few_rows}) {
    const Table data = make_table(1, pattern, 600, 3), start{12, 3, std::vector<double>(36)};
    const KMeansOptions options{.initial_centers = start, .execution = execution(1)};
    ViewSource source(data);
    expect_same_fit(fit_in_chunks(source, 37, 12, options), kmeans(data, 12, options));
  }
}

TEST(Streamed, SeedingTakesFewerPassesWithMoreMemoryAndGivesTheSameSeeds) {
  constexpr int64_t kRows = 30'000, kSeeds = 120;
  for (const int64_t cols : {3, 24}) {
    const Table data = make_table(2, Pattern::noise, kRows, cols);
    KMeansOptions options{.max_iter = 0, .execution = {.threads = 2}};
    const KMeansResult expected = kmeans(data, kSeeds, options);
    const auto passes = [&](int64_t memory) {
      ViewSource source(data);
      options.execution.memory = memory;
      EXPECT_EQ(fit_in_chunks(source, 8000, kSeeds, options).centers, expected.centers) << memory;
      return source.rows_read / kRows;
    };
    // The refusal allows for sums of far more limbs than these values need.
    const int64_t unused =
        detail::ClusterSums::bytes(kSeeds, cols, 66, 66) - detail::ClusterSums::bytes(kSeeds, cols, 4, 4);
    const int64_t least = least_memory(passes) - unused, few = passes(0), some = passes(least + 100'000);
    EXPECT_LT(few, kSeeds / 4);
    EXPECT_GT(some, few);
    EXPECT_GT(passes(least), some);
  }
}

/// A source such as Parquet has to start again whenever a read goes back.
TEST(Streamed, APoolOfCandidatesIsReadInTheOrderOfTheRows) {
  struct Rewinding : ViewSource {
    using ViewSource::ViewSource;
    void read(int64_t first, int64_t count, void* out) override {
      rewinds += first < std::exchange(last, first) ? 1 : 0;
      ViewSource::read(first, count, out);
    }
    int64_t last = 0, rewinds = 0;
  };
  constexpr int64_t kSeeds = 200;
  const Table data = make_table(1, Pattern::noise, 10'000, 6);
  Rewinding source(data);
  fit_in_chunks(source, 1000, kSeeds, {.max_iter = 0});
  // Seven rows are drawn for each seed. In any order, every other one would go back.
  EXPECT_LT(source.rewinds, kSeeds / 2);
}

TEST(Streamed, AnIterationReadsTheRowsOnce) {
  const Table data = make_table(1, Pattern::noise, 5000, 4), start = first_rows(data, 30);
  ViewSource source(data);
  const KMeansResult fit =
      fit_in_chunks(source, 1000, 30, {.initial_centers = start, .max_iter = 10, .min_improvement = 0});
  ASSERT_EQ(fit.iterations, 10);
  // The check, 11 labellings, and the first and the last score.
  EXPECT_EQ(source.rows_read, 14 * data.rows);
}

TEST(Streamed, FaultsAreNamedByTheirRowInTheSource) {
  Table data = make_table(1, Pattern::noise, 40'000, 8);
  const Table some = first_rows(data, 3);
  std::fill_n(&data(39'001, 0), 8, 0);
  ViewSource source(data);
  const Execution small{.threads = 1, .memory = 3'700'000};
  EXPECT_EQ(message_of([&] { kmeans(source, 2, {.metric = Metric::cosine, .execution = small}); }),
            "data: row 39001 is zero, or too near zero, to have a cosine distance");
  data(38'000, 5) = NAN;
  EXPECT_EQ(message_of([&] { kmeans(source, 2, {.execution = small}); }), "data: row 38000, column 5 is NaN");
  EXPECT_EQ(message_of([&] { predict(KMeansModel{some}, source, {.execution = small}); }),
            "data: row 38000, column 5 is NaN");
  EXPECT_EQ(message_of([&] { nearest(source, some, {.execution = {.threads = 1, .memory = 5'000'000}}); }),
            "base: row 38000, column 5 is NaN");
  EXPECT_GT(source.reads, 8);

  ViewSource empty(first_rows(data, 0));
  EXPECT_EQ(message_of([&] { kmeans(empty, 1); }), message_of([&] { kmeans(first_rows(data, 0), 1); }));
  EXPECT_THROW(predict(KMeansModel{some}, empty), InvalidInput);
  EXPECT_THROW(nearest(empty, some), InvalidInput);
}

TEST(Streamed, AnExceptionFromAnyReadReachesTheCaller) {
  struct Failing : ViewSource {
    using ViewSource::ViewSource;
    void read(int64_t first, int64_t count, void* out) override {
      if (reads == good_reads) throw std::range_error("the tape broke");
      ViewSource::read(first, count, out);
    }
    int64_t good_reads = -1;
  };
  const Table data = make_table(1, Pattern::blobs, 300, 2);
  Failing source(data);
  const auto job = [&] { fit_in_chunks(source, 100, 3, {.max_iter = 2}); };
  job();
  for (source.good_reads = source.reads - 1; source.good_reads >= 0; --source.good_reads) {
    source.reads = 0;
    ASSERT_EQ(message_of<std::range_error>(job), "the tape broke");
  }
}

TEST(Streamed, ALimitTooSmallIsRefusedBeforeAnyReadAndTheStatedNeedIsEnough) {
  const Table data = make_table(1, Pattern::blobs, 100'000, 2);
  ViewSource source(data);
  const auto job = [&](int64_t memory) {
    kmeans(source, 3, {.n_init = 2, .max_iter = 1, .execution = {.memory = memory}});
  };
  const int64_t least = least_memory(job);
  EXPECT_EQ(source.reads, 0);
  EXPECT_GT(least, 12 * data.rows);
  EXPECT_THROW(job(least - 10'000), InvalidInput);
  job(least);
}

TEST(Streamed, TheStatedNeedIsEnoughForValuesOfAnyRange) {
  Table data = make_table(1, Pattern::noise, 50'000, 32);
  data(9, 9) = 1e-300;
  ViewSource source(data);
  const auto job = [&](int64_t memory) {
    return kmeans(source, 64, {.init = Init::random, .max_iter = 1, .execution = {.threads = 2, .memory = memory}});
  };
  const int64_t least = least_memory(job);
  for (const int64_t spare : {0, 2'000'000}) EXPECT_EQ(job(least + spare).iterations, 1);
}

TEST(Streamed, KeepsAtMost24BytesARowAnd16Megabytes) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitiser's own memory would be counted";
#endif
  // Overlapping rows, so that a large input takes little room.
  constexpr int64_t kRows = 1'000'000;
  const Table values = make_table(1, Pattern::noise, kRows + 20, 1);
  ViewSource source({values.values.data(), kRows, 20, 1});
  for (const int threads : {2, 32}) {
    const int64_t promise = 24 * kRows + (16 << 20);
    KMeansOptions options{.max_iter = 1, .execution = {.threads = threads, .target = "auto"}};
    const int64_t growth = peak_growth([&] { kmeans(source, 10, options); });
    EXPECT_LT(growth, promise);
    EXPECT_GT(growth, 8 * kRows);
    const auto job = [&](int64_t memory) {
      options.execution.memory = memory;
      kmeans(source, 10, options);
    };
    EXPECT_LT(least_memory(job), promise);
  }
}

TEST_P(StreamedJobs, AFitRunsOnTheTarget) {
  const Table data = make_table(1, Pattern::blobs, 100, 2);
  ViewSource source(data);
  const KMeansResult result = kmeans(source, 3, {.execution = execution()});
  EXPECT_EQ(result.centers, kmeans(data, 3).centers);
  EXPECT_EQ(result.target, GetParam());
  EXPECT_TRUE(result.warnings.empty());
}

TEST_P(StreamedJobs, PredictGivesTheBitsOfRowsInMemory) {
  const Table data = make_table(1, Pattern::lattice, 7000, 20);
  const KMeansModel clusters{first_rows(data, 9)};
  const PerLabelModel classes{{-5, 7, 8}, {0, 2, 3, 9}, clusters.centers};
  const auto check = [&](const auto& model, bool probabilities) {
    ViewSource source(data);
    const auto job = [&](int64_t memory) {
      return predict(model, source, {probabilities, {.threads = 2, .target = GetParam(), .memory = memory}});
    };
    const auto expected = predict(model, data, {probabilities, execution()}), actual = job(least_memory(job));
    EXPECT_TRUE(same(actual.labels, expected.labels));
    EXPECT_TRUE(actual.probabilities == expected.probabilities);
    EXPECT_EQ(actual.target, expected.target);
    EXPECT_GT(source.reads, 3);
    EXPECT_EQ(source.rows_read, data.rows);
  };
  for (const bool probabilities : {false, true}) {
    check(clusters, probabilities);
    check(classes, probabilities);
  }
}

TEST_P(StreamedJobs, NearestPassesOverBadRowsThatAreNotAllowed) {
  Table base = make_table(1, Pattern::noise, 5000, 20);
  const Table queries = make_table(2, Pattern::noise, 6, 20);
  std::vector<uint8_t> allowed(base.rows, 1);
  for (int64_t row = 2000; row < base.rows; row += row < 4000 ? 1 : 7) {
    allowed[row] = 0;
    base(row, 3) = NAN;
  }
  ViewSource source(base);
  const auto job = [&](int64_t memory) {
    return nearest(source, queries, {9, Metric::l2, {.threads = 2, .target = GetParam(), .memory = memory}, allowed});
  };
  EXPECT_TRUE(same(job(least_memory(job)).indices.values,
                   oracle::neighbors(base, &queries, 9, HUGE_VAL, Metric::l2, allowed).indices));
}

TEST_P(StreamedJobs, NearestGivesTheBitsOfABaseInMemory) {
  // Multiples of the queries, whose cosine distances round to either side of 0, among rows with many ties.
  Table base = make_table(1, Pattern::lattice, 5000, 20);
  const Table queries = make_table(2, Pattern::noise, 6, 20);
  for (int64_t row = 0; row < base.rows; ++row) {
    base(row, 0) = 1;
    for (int64_t col = 0; row % 20 == 0 && col < 20; ++col) {
      base(row, col) = queries(row / 20 % 6, col) * (1 + static_cast<double>(row) / 7);
    }
  }
  for (const Metric metric : {Metric::l2, Metric::cosine, Metric::dot}) {
    for (const int64_t k : {1, 10, 2500}) {
      ViewSource source(base);
      const auto job = [&](int64_t memory) {
        return nearest(source, queries, {k, metric, {.threads = 2, .target = GetParam(), .memory = memory}});
      };
      const NearestResult expected = nearest(base, queries, {k, metric}), actual = job(least_memory(job));
      EXPECT_TRUE(same(actual.indices.values, expected.indices.values)) << k;
      EXPECT_TRUE(same(actual.distances.values, expected.distances.values)) << k;
      EXPECT_GT(source.reads, 3);
    }
  }
}

}  // namespace
}  // namespace nearkit::test
