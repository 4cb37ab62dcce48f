#include <numeric>

#include "jobs/neighbors/row_groups.h"
#include "nearkit/c.h"
#include "scale.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(Duplicates);
NEARKIT_CPU_SUITE(Rerank);

/// Relabels one of two groups for each pair that joins them.
std::vector<int64_t> plain_groups(const Table& distances, double radius, const std::vector<int32_t>& partition) {
  std::vector<int64_t> groups(distances.rows);
  std::iota(groups.begin(), groups.end(), 0);
  for (int64_t a = 0; a < distances.rows; ++a) {
    for (int64_t b = 0; b < a; ++b) {
      if (distances(a, b) > radius || groups[a] == groups[b]) continue;
      if (!partition.empty() && partition[a] != partition[b]) continue;
      const int64_t low = std::min(groups[a], groups[b]), high = std::max(groups[a], groups[b]);
      std::ranges::replace(groups, high, low);
    }
  }
  return groups;
}

/// Row i lies within 1 of row i - period and of no earlier row, except that every 11th repeats that row exactly.
Matrix<float> chains(int64_t rows, int64_t cols, int64_t period) {
  const Table start = make_table(5, Pattern::noise, period, cols);
  Matrix<float> data{rows, cols, std::vector<float>(rows * cols)};
  std::ranges::copy(start.values, data.values.begin());
  for (int64_t row = period; row < rows; ++row) {
    std::copy_n(&data(row - period, 0), cols, &data(row, 0));
    data(row, 0) += row % 11 == 0 ? 0.0F : 0.9F;
  }
  return data;
}

std::vector<int64_t> remainders(int64_t count, int64_t divisor) {
  std::vector<int64_t> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = i % divisor;
  return values;
}

TEST_P(Duplicates, AreThoseOfAPlainUnionOfAllPairs) {
  Dice dice(1);
  for_problems(64, 200'000, [&](const Problem& p) {
    const int64_t rows = std::min<int64_t>(p.data.rows, is_gpu() ? 100 : 250);
    const Table data = first_rows(p.data, rows), distances = oracle::pairwise(data, data, p.metric);
    // Some row's distance to one of its nearest, so that there are chains, and pairs at exactly the radius.
    const double* some = &distances(dice.between(0, rows - 1), 0);
    const double radius = std::max(sorted({some, some + rows})[std::min(dice.between(1, 3), rows - 1)],
                                   p.metric == Metric::cosine ? 1e-15 : 0);
    std::vector<int32_t> partition(dice.between(0, 1) * rows);
    const auto parts = dice.one_of<int64_t>({1, 3, 40});
    for (int32_t& part : partition) part = static_cast<int32_t>(1000 * dice.between(1, parts) - 2000);
    const std::vector<int64_t> expected = plain_groups(distances, radius, partition);
    const MatrixView view = detail::row_range(p.stored.view(), 0, rows);
    const DuplicateOptions options{p.metric, execution(p.threads), partition};
    EXPECT_TRUE(same(duplicate_groups(view, radius, options).groups, expected));
    ViewSource source(view);
    EXPECT_TRUE(same(duplicate_groups(source, radius, options).groups, expected));
  });
}

TEST_P(Duplicates, FollowLongChains) {
  const Matrix<float> data = chains(scaled(4000), 40, 70);
  const std::vector<int64_t> partition = remainders(data.rows, 2);
  EXPECT_TRUE(same(duplicate_groups(data, 1, {Metric::l2, execution(2), partition}).groups, remainders(data.rows, 70)));
}

TEST(DuplicateGroups, FollowChainsThroughRowsThatDoNotFitTogether) {
  const Matrix<float> data = chains(6000, 256, 700);
  const std::vector<int64_t> partition = remainders(data.rows, 2);
  for (const int threads : {1, 2}) {
    DuplicateOptions options{.execution = {.threads = threads, .memory = threads * 3'000'000}};
    EXPECT_TRUE(same(duplicate_groups(data, 1, options).groups, remainders(data.rows, 700)));
    options.partition = partition;
    EXPECT_TRUE(same(duplicate_groups(data, 1, options).groups, remainders(data.rows, 700)));
  }
}

TEST(DuplicateGroups, ReadASourceOnceForAsManyPartsAsFit) {
  Matrix<float> data = chains(12'000, 256, 700);
  const std::vector<int64_t> partition = remainders(data.rows, 20);
  DuplicateOptions options{.execution = {.threads = 1, .memory = 8 << 20}, .partition = partition};
  ViewSource source(data);
  EXPECT_TRUE(same(duplicate_groups(source, 1, options).groups, remainders(data.rows, 700)));
  EXPECT_EQ(source.rows_read, 4 * data.rows);
  data(11'999, 3) = NAN;
  EXPECT_EQ(message_of([&] { duplicate_groups(source, 1, options); }), "data: row 11999, column 3 is NaN");
  options.partition = {};
  EXPECT_TRUE(message_of([&] { duplicate_groups(source, 1, options); }).starts_with("the memory limit is 8388608"));
}

TEST(DuplicateGroups, ManyCopiesMakeOneGroup) {
  const Table one_row = make_table(1, Pattern::noise, 1, 32);
  const MatrixView copies(one_row.values.data(), 100'000, 32, 0);
  const DuplicateResult result = duplicate_groups(copies, 0, {Metric::cosine});
  EXPECT_TRUE(same(result.groups, remainders(copies.rows(), 1)));
}

TEST(DuplicateGroups, KeepNoPairs) {
  for (const int64_t cols : {2, 40}) {
    const Table data = make_table(1, Pattern::noise, 2000, cols);
    EXPECT_TRUE(same(duplicate_groups(data, HUGE_VAL, {.execution = {.threads = 1, .memory = 4 << 20}}).groups,
                     remainders(data.rows, 1)));
  }
}

TEST(DuplicateGroups, AreJoinedByManyThreadsAtOnce) {
  constexpr int64_t kRows = 200'000, kThreads = 4;
  detail::RowGroups groups(kRows);
  std::vector<std::jthread> threads(kThreads);
  for (int64_t thread = 0; thread < kThreads; ++thread) {
    threads[thread] = std::jthread([&, thread] {
      for (int64_t row = kRows - 1 - thread; row >= 7; row -= kThreads) groups.join(row, row - 7);
    });
  }
  threads.clear();
  EXPECT_TRUE(same(groups.take(), remainders(kRows, 7)));
}

TEST(DuplicateGroups, NameWhatIsWrong) {
  const Table data = column({1, 0, 3});
  const auto refusal = [&](double radius, const DuplicateOptions& options) {
    return message_of([&] { duplicate_groups(data, radius, options); });
  };
  EXPECT_EQ(refusal(1, {Metric::dot}), "metric is dot, but must be l2 or cosine");
  EXPECT_EQ(refusal(-1, {}), "radius is -1, but must be at least 0");
  EXPECT_EQ(refusal(1, {Metric::cosine}), "data: row 1 is zero, or too near zero, to have a cosine distance");
  EXPECT_EQ(refusal(1, {.partition = std::array{1, 2}}), "partition: there are 2 values for 3 rows");
  EXPECT_EQ(refusal(1, {.partition = data.values}), "partition: the values must be of an integer type");
  EXPECT_THROW(duplicate_groups(data, 1, {.execution = {.progress = [](const Progress&) { return false; }}}),
               Cancelled);
}

TEST_P(Rerank, GivesTheNearestOfEachQuerysCandidates) {
  Dice dice(2);
  for_problems(48, 100'000, [&](const Problem& p) {
    const Metric metric = dice.between(0, 2) == 0 ? Metric::dot : p.metric;
    const Table queries = first_rows(p.data, std::min<int64_t>(p.data.rows, 4));
    const auto count = dice.one_of<int64_t>({1, 7, 100, 2500}), k = dice.one_of<int64_t>({1, 5, 90});
    Matrix<int64_t> candidates{queries.rows, count, std::vector<int64_t>(queries.rows * count)};
    for (int64_t& row : candidates.values) row = dice.between(0, 4) == 0 ? -1 : dice.between(0, p.data.rows - 1);
    std::vector<uint8_t> allowed(dice.between(0, 1) * p.data.rows);
    for (uint8_t& flag : allowed) flag = static_cast<uint8_t>(dice.between(0, 1));
    const NearestResult found = SearchIndex(p.stored.view(), {metric, execution()})
                                    .rerank(queries, candidates, {k, execution(p.threads), allowed});

    const NearestResult all = oracle::nearest(p.data, queries, p.data.rows, metric);
    std::vector<int64_t> indices;
    std::vector<double> distances;
    for (int64_t query = 0; query < queries.rows; ++query) {
      std::vector<bool> listed(p.data.rows + 1);
      for (int64_t col = 0; col < count; ++col) listed[candidates(query, col) + 1] = true;
      for (int64_t rank = 0; rank < p.data.rows; ++rank) {
        const int64_t row = all.indices(query, rank);
        if (!listed[row + 1] || (!allowed.empty() && allowed[row] == 0)) continue;
        indices.push_back(row);
        distances.push_back(all.distances(query, rank));
      }
      indices.resize((query + 1) * k, -1);
      distances.resize((query + 1) * k, metric == Metric::dot ? -HUGE_VAL : HUGE_VAL);
    }
    EXPECT_TRUE(same(found.indices.values, indices));
    EXPECT_TRUE(same(found.distances.values, distances));
  });
}

TEST(Reranking, NamesWhatIsWrong) {
  const SearchIndex index(column({1, 2, 3}));
  const auto refusal = [&](const MatrixView& candidates, int64_t k = 1) {
    return message_of([&] { (void)index.rerank(column({0}), candidates, {k}); });
  };
  const std::string range = ", but must be from 0 to 2, or -1 for none";
  EXPECT_EQ(refusal(Matrix<int32_t>{1, 2, {0, 3}}), "candidates: row 0, column 1 is 3" + range);
  EXPECT_EQ(refusal(Matrix<int8_t>{1, 1, {-2}}), "candidates: row 0, column 0 is -2" + range);
  EXPECT_EQ(refusal(Matrix<uint64_t>{1, 1, {UINT64_MAX}}),
            "candidates: row 0, column 0 is 18446744073709551615" + range);
  EXPECT_EQ(refusal(column({0})), "candidates: the values must be of an integer type");
  EXPECT_EQ(refusal(Matrix<int32_t>{2, 1, {0, 1}}), "candidates: there are 2 rows for 1 queries");
  EXPECT_EQ(refusal(Matrix<int32_t>{1, 1, {0}}, 0), "k is 0, but must be at least 1");
}

TEST(Reranking, AndGroupsServeC) {
  const std::array<double, 4> values{0, 1, 2, 9};
  const nearkit_matrix rows = nearkit_matrix_of(values.data(), NEARKIT_FLOAT64, 4, 1);
  const std::array<int32_t, 4> numbers{3, 1, 1, -1};
  std::array<int64_t, 4> out{};
  ASSERT_EQ(nearkit_duplicate_groups(rows, 1, nullptr, out.data()), NEARKIT_OK);
  EXPECT_EQ(out, (std::array<int64_t, 4>{0, 0, 0, 3}));
  const nearkit_duplicate_options options{sizeof options, nullptr, NEARKIT_L2, numbers.data()};
  ASSERT_EQ(nearkit_duplicate_groups(rows, 1, &options, out.data()), NEARKIT_OK);
  EXPECT_EQ(out, (std::array<int64_t, 4>{0, 1, 1, 3}));
  EXPECT_NE(nearkit_duplicate_groups(rows, 1, nullptr, nullptr), NEARKIT_OK);

  nearkit_index* index = nullptr;
  ASSERT_EQ(nearkit_index_create(rows, nullptr, &index), NEARKIT_OK);
  std::array<double, 4> distances{};
  EXPECT_EQ(nearkit_index_rerank(index, nearkit_matrix_of(values.data(), NEARKIT_FLOAT64, 1, 1),
                                 nearkit_matrix_of(numbers.data(), NEARKIT_INT32, 1, 4), 4, nullptr, out.data(),
                                 distances.data()),
            NEARKIT_OK);
  nearkit_index_destroy(index);
  EXPECT_EQ(out, (std::array<int64_t, 4>{1, 3, -1, -1}));
  EXPECT_EQ(distances, (std::array<double, 4>{1, 81, HUGE_VAL, HUGE_VAL}));
}

}  // namespace
}  // namespace nearkit::test
