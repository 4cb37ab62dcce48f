#include "jobs/neighbors/nearest.h"

#include <atomic>
#include <numeric>
#include <thread>

#include "fixture.h"

namespace nearkit::test {
namespace {

using detail::Methods;
using detail::ScreenKind;
using Indices = std::vector<int64_t>;

NEARKIT_SUITE(Nearest);
NEARKIT_SUITE(Pairwise);

constexpr std::array kMetrics{Metric::l2, Metric::cosine, Metric::dot};
const std::array kMethods{Methods{},
                          Methods{.screen = ScreenKind::bytes},
                          Methods{.screen = ScreenKind::floats},
                          Methods{.screen = ScreenKind::differences},
                          Methods{.tree = true},
                          Methods{.direct = true}};

testing::AssertionResult same_neighbors(const NearestResult& actual, const NearestResult& expected) {
  const testing::AssertionResult indices = same(actual.indices.values, expected.indices.values);
  return indices ? same(actual.distances.values, expected.distances.values) : indices;
}

/// Every method against the oracle.
void expect_oracle(const Table& base, const Table& queries, const NearestOptions& options, MatrixView stored = {}) {
  const NearestResult expected = oracle::nearest(base, queries, options.k, options.metric);
  if (stored.data() == nullptr) stored = base;
  for (size_t i = 0; i < kMethods.size(); ++i) {
    ASSERT_TRUE(same_neighbors(detail::nearest(stored, queries, options, kMethods[i]), expected))
        << "method " << i << ", metric " << static_cast<int>(options.metric) << ", k " << options.k;
  }
}

/// A third of the l2 problems become dot problems.
Metric metric_of(const Problem& p) {
  return p.metric == Metric::l2 && (p.data.rows + p.centers.rows) % 3 == 0 ? Metric::dot : p.metric;
}

TEST_P(Nearest, MatchesTheOracle) {
  for_problems(150, 1'000'000, [](const Problem& p) {
    Dice dice(p.data.rows * 31 + p.centers.rows);
    const int64_t k = std::min(dice.one_of<int64_t>({1, 1, 2, 10, 33, 300, p.data.rows}), p.data.rows);
    const NearestOptions options{.k = k, .metric = metric_of(p), .execution = execution(p.threads)};
    expect_oracle(p.data, p.centers, options, p.stored.view());

    const SearchIndex index(p.stored.view(), {.metric = options.metric, .execution = options.execution});
    const NearestResult neighbors = index.search(p.centers, {.k = k});
    EXPECT_EQ(neighbors.target, GetParam());
    EXPECT_TRUE(same_neighbors(neighbors, oracle::nearest(p.data, p.centers, k, options.metric)));
  });
}

TEST_P(Nearest, TakesQueriesOfAnyTypeAndLayout) {
  for_problems(40, 500'000, [](const Problem& p) {
    const NearestOptions options{std::min<int64_t>(3, p.centers.rows), metric_of(p), execution(p.threads)};
    EXPECT_TRUE(same_neighbors(detail::nearest(p.centers, p.stored.view(), options, kMethods[1 + p.data.rows % 2]),
                               oracle::nearest(p.centers, p.data, options.k, options.metric)));
  });
}

TEST_P(Nearest, TakesQueriesOfTheBasesOwnType) {
  for_problems(40, 500'000, [](const Problem& p) {
    const MatrixView& base = p.stored.view();
    const int64_t count = std::min<int64_t>(p.data.rows, 20), k = std::min<int64_t>(p.data.rows, 4);
    const MatrixView queries(base.data(), base.type(), count, base.cols(), base.row_stride_bytes(),
                             base.col_stride_bytes());
    const NearestResult expected = oracle::nearest(p.data, first_rows(p.data, count), k, p.metric);
    for (const Methods& methods : kMethods) {
      EXPECT_TRUE(
          same_neighbors(detail::nearest(base, queries, {k, p.metric, execution(p.threads)}, methods), expected));
    }
  });
}

TEST_P(Nearest, EveryPatternOnALongBase) {
  for (int pattern = 0; pattern < kPatterns; ++pattern) {
    SCOPED_TRACE(pattern);
    Table base = make_table(pattern, static_cast<Pattern>(pattern), scaled(12'000), 5 + 4 * pattern);
    const Table queries = first_rows(base, 9);
    expect_oracle(base, queries, {.k = 12, .metric = Metric::l2, .execution = execution(3)});
    expect_oracle(base, queries, {.k = 12, .metric = Metric::dot, .execution = execution(3)});
  }
}

TEST_P(Nearest, QueriesOfAnyScale) {
  const Table base = representable(make_table(1, Pattern::blobs, 700, 20), ElementType::float32);
  const Stored stored(base, ElementType::float32, Layout::dense);
  Table queries = make_table(2, Pattern::noise, 12, 20);
  const std::array scales{0.0, 1e-320, 1e-200, 1e-40, 1e-9, 1.0, 1e4, 1e8, 1e20, 1e40, 1e100, 1e148};
  for (int64_t i = 0; i < std::ssize(queries.values); ++i) queries.values[i] *= scales[i / 20];
  for (const Metric metric : {Metric::l2, Metric::dot}) {
    expect_oracle(base, queries, {.k = 4, .metric = metric, .execution = execution()}, stored.view());
  }
}

// Each row is nearer than all before it, so every limit is stale, and the lists fill up again and again.
TEST_P(Nearest, ABaseInTheWorstOrder) {
  Table base{5000, 17, std::vector<double>(5000 * 17, 1)};
  for (int64_t i = 0; i < base.rows; ++i) base(i, 3) = static_cast<double>(base.rows - i);
  for (const Metric metric : kMetrics) {
    expect_oracle(base, {2, 17, std::vector<double>(34, metric == Metric::dot ? -1 : 1)}, {7, metric, execution()});
  }
}

TEST_P(Nearest, TakesVeryWideRows) {
  for (const int64_t cols : {32768, 32769}) {
    const Table base = make_table(1, Pattern::lattice, 9, cols);
    expect_oracle(base, first_rows(base, 2), {.k = 2, .execution = execution()});
  }
}

TEST_P(Nearest, AnOffsetCostsNoPrecision) {
  const std::vector<float> query{10000.75F}, base{10000, 10001};
  const NearestResult neighbors = nearest({base.data(), 2, 1}, {query.data(), 1, 1}, {.execution = execution()});
  EXPECT_EQ(neighbors.indices.values, Indices{1});
  EXPECT_EQ(neighbors.distances.values, std::vector{0.0625});
}

TEST_P(Nearest, TiesGoToTheLowestIndex) {
  for (const Methods& methods : kMethods) {
    EXPECT_EQ(detail::nearest(column({1, -1, 1, -1}), column({0}), {.k = 2, .execution = execution()}, methods)
                  .indices.values,
              (Indices{0, 1}));
  }
}

TEST_P(Nearest, HugeDistancesStillGiveARow) {
  expect_oracle(column({3e5, -1e5, 5e30}), column({0, 1e30}), {.execution = execution()});
}

TEST_P(Nearest, AQueryAloneGetsTheBitsThatItGetsAmongOthers) {
  const Table base = make_table(1, Pattern::offset, 300, 21), queries = make_table(2, Pattern::offset, 5001, 21);
  for (const Metric metric : kMetrics) {
    const NearestOptions options{3, metric, execution()};
    const NearestResult all = nearest(base, queries, options);
    for (const int64_t row : {0, 384, 5000}) {
      const NearestResult alone = nearest(base, {&queries(row, 0), 1, 21}, options);
      for (int64_t i = 0; i < 3; ++i) {
        EXPECT_EQ(alone.indices(0, i), all.indices(row, i));
        EXPECT_EQ(alone.distances(0, i), all.distances(row, i));
      }
    }
  }
}

TEST_P(Nearest, TheMemoryLimitChangesNothing) {
  const Table base = make_table(1, Pattern::blobs, scaled(40'000), 64), queries = first_rows(base, 150);
  NearestOptions options{.k = 5, .execution = execution(1)};
  const NearestResult expected = nearest(base, queries, options);
  for (const int64_t kilobytes : {2200, 3000, 3500, 5000}) {
    options.execution.memory = kilobytes << 10;
    EXPECT_TRUE(same_neighbors(nearest(base, queries, options), expected)) << kilobytes;
  }
  options.execution.memory = 1000;
  EXPECT_TRUE(message_of([&] { nearest(base, queries, options); }).starts_with("the memory limit is 1000 bytes"));
}

TEST_P(Nearest, AnIndexOwnsItsRowsAndServesManyThreads) {
  Table base = make_table(1, Pattern::blobs, scaled(8000), 40);
  const Table queries = make_table(2, Pattern::blobs, 20, 40);
  const NearestResult expected = oracle::nearest(base, queries, 6, Metric::cosine);
  const SearchIndex index(base, {.metric = Metric::cosine, .execution = execution()});
  base = {};
  std::atomic<int> agreed = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([&] {
        for (int turn = 0; turn < 3; ++turn)
          agreed += same_neighbors(index.search(queries, {.k = 6}), expected) ? 1 : 0;
      });
    }
  }
  EXPECT_EQ(agreed, 12);
  EXPECT_TRUE(same_neighbors(index.search(queries, {.k = 6, .execution = {.target = "baseline"}}), expected));
}

TEST_P(Nearest, UnderCosineEqualRowsAreAtZero) {
  const Table ones{2, 2, {1, 1, 1, 1}};
  EXPECT_EQ(within(ones, std::nullopt, 0, {Metric::cosine, execution()}).indices, (Indices{1, 0}));
  for (const int64_t cols : {3, 40}) {
    const Table rows = make_table(1, Pattern::noise, 300, cols);
    std::vector<int64_t> own(rows.rows);
    std::iota(own.begin(), own.end(), 0);
    const std::vector<double> zeros(rows.rows);
    EXPECT_EQ(within(rows, rows, 0, {Metric::cosine, execution()}).indices, own);
    EXPECT_EQ(nearest(rows, rows, {1, Metric::cosine, execution()}).distances.values, zeros);
    EXPECT_EQ(assign(rows, rows, {.metric = Metric::cosine, .execution = execution()}).inertia, 0);
    const Table all = pairwise_distances(rows, rows, {Metric::cosine, execution()}).distances;
    for (const int64_t row : own) EXPECT_EQ(all(row, row), 0) << row;
  }
}

TEST_P(Nearest, UnderCosineNoMultipleComesBeforeAnEarlierCopy) {
  const Table query = make_table(1, Pattern::noise, 1, 20);
  Table base{200, 20};
  for (int i = 0; i < 200 * 20; ++i) base.values.push_back(query.values[i % 20] * (1 + 0.1 * (i - i % 20)));
  EXPECT_EQ(nearest(base, query, {1, Metric::cosine, execution()}).indices(0, 0), 0);
  EXPECT_EQ(assign(query, base, {.metric = Metric::cosine, .execution = execution()}).labels[0], 0);
}

TEST_P(Nearest, RefusesBadInput) {
  const Table base{3, 2, {1, 2, 0, 0, 5, 6}}, bad{2, 2, {1, 2, 3, NAN}};
  const auto message = [&](const MatrixView& rows, const MatrixView& queries, int64_t k, Metric metric = Metric::l2) {
    return message_of([&] { nearest(rows, queries, {k, metric, execution()}); });
  };
  EXPECT_EQ(message(base, base, 4), "base: k is 4, but must be from 1 to the number of rows, which is 3");
  EXPECT_EQ(message(base, base, 0), "base: k is 0, but must be from 1 to the number of rows, which is 3");
  EXPECT_EQ(message(Table{0, 2}, base, 1), "base: k is 1, but must be from 1 to the number of rows, which is 0");
  EXPECT_EQ(message(base, column({1}), 1), "queries: there are 1 columns, but the base has 2");
  EXPECT_EQ(message(base, bad, 1), "queries: row 1, column 1 is NaN");
  EXPECT_EQ(message(bad, base, 1), "base: row 1, column 1 is NaN");
  EXPECT_TRUE(message(base, first_rows(base, 1), 1, Metric::cosine).starts_with("base: row 1 is zero"));
  EXPECT_TRUE(message(first_rows(base, 1), base, 1, Metric::cosine).starts_with("queries: row 1 is zero"));
  EXPECT_EQ(message_of([&] { (void)SearchIndex(base).search(base, {.k = 4}); }), message(base, base, 4));
  EXPECT_EQ(message_of([&] { pairwise_distances(base, column({1})); }), "b: there are 1 columns, but a has 2");
  EXPECT_EQ(message_of([&] { pairwise_distances(base, bad); }), "b: row 1, column 1 is NaN");
}

TEST_P(Nearest, ReportsProgressAndCanBeCancelled) {
  const Table base = make_table(1, Pattern::noise, 500, 20);
  NearestOptions options{.k = 2, .execution = execution()};
  Progress last;
  options.execution.progress = [&](const Progress& progress) {
    last = progress;
    return false;
  };
  EXPECT_THROW(nearest(base, base, options), Cancelled);
  EXPECT_EQ(last.stage, "nearest");
  EXPECT_LT(last.done, last.total);
}

TEST_P(Pairwise, MatchesTheOracle) {
  for_problems(120, 1'500'000, [](const Problem& p) {
    const PairwiseOptions options{metric_of(p), execution(p.threads)};
    const PairwiseResult result = pairwise_distances(p.stored.view(), p.centers, options);
    EXPECT_EQ(result.distances.cols, p.centers.rows);
    EXPECT_TRUE(same(result.distances.values, oracle::pairwise(p.data, p.centers, options.metric).values));
    EXPECT_TRUE(same(pairwise_distances(p.centers, p.stored.view(), options).distances.values,
                     oracle::pairwise(p.centers, p.data, options.metric).values));
  });
}

TEST_P(Pairwise, StaysWithinTheStatedBound) {
  const Table a = make_table(1, Pattern::offset, 30, 300);
  const Table squares = pairwise_distances(a, a, {.execution = execution()}).distances;
  const Table cosines = pairwise_distances(a, a, {Metric::cosine, execution()}).distances;
  EXPECT_GE(std::ranges::min(cosines.values), 0);
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < a.rows; ++j) {
      const long double root = oracle::true_distance(a, i, a, j);
      EXPECT_LE(std::abs(squares(i, j) - root * root), 304 * 0x1p-53 * root * root);
    }
  }
}

}  // namespace
}  // namespace nearkit::test
