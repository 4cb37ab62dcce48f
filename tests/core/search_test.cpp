// Radius, a base against itself, and masks, with every method.
#include "jobs/neighbors/nearest.h"
#include "jobs/neighbors/radius_lists.h"
#include "jobs/neighbors/sweep/projected_base.h"
#include "jobs/neighbors/sweep/sweep.h"
#include "jobs/neighbors/sweep/trials.h"
#include "jobs/neighbors/top_lists.h"
#include "jobs/neighbors/within.h"
#include "scale.h"

namespace nearkit::test {
namespace {

using detail::Methods;
using detail::ScreenKind;
using Flags = std::vector<uint8_t>;

NEARKIT_SUITE(Search);

const std::array kMethods{Methods{},
                          Methods{.screen = ScreenKind::bytes, .symmetry = true},
                          Methods{.screen = ScreenKind::floats, .symmetry = true},
                          Methods{.screen = ScreenKind::bytes, .symmetry = false},
                          Methods{.screen = ScreenKind::differences},
                          Methods{.tree = true},
                          Methods{.direct = true}};

testing::AssertionResult same_pairs(const WithinResult& actual, const WithinResult& expected) {
  if (testing::AssertionResult offsets = same(actual.offsets, expected.offsets); !offsets)
    return offsets << " of the offsets";
  const testing::AssertionResult indices = same(actual.indices, expected.indices);
  return indices ? same(actual.distances, expected.distances) : indices;
}

testing::AssertionResult same_pairs(const NearestResult& actual, const WithinResult& expected) {
  return same_pairs({expected.offsets, actual.indices.values, actual.distances.values, {}, {}}, expected);
}

double any_distance(Metric metric) { return metric == Metric::dot ? -HUGE_VAL : HUGE_VAL; }

/// None, or one that allows at least two rows: scattered ones, or a stretch.
Flags make_mask(Dice& dice, int64_t rows) {
  const int64_t kind = dice.between(0, 4), cut = dice.between(0, rows - 2);
  Flags allowed(kind < 2 ? 0 : rows);
  for (int64_t row = 0; row < std::ssize(allowed); ++row) {
    allowed[row] =
        row == cut || row == cut + 1 || (kind == 2 ? row > cut : dice.between(0, kind == 3 ? 1 : 19) == 0) ? 1 : 0;
  }
  return allowed;
}

/// Holds a search for k rows, and one within the distance of some of those, against the oracle.
void expect_oracle(const Table& base, const MatrixView& stored, const Table* queries, int64_t k, Metric metric,
                   const Flags& allowed, const Execution& execution) {
  const WithinResult top = oracle::neighbors(base, queries, k, any_distance(metric), metric, allowed);
  const double radius = top.distances[top.distances.size() / 2];
  const WithinResult near = oracle::neighbors(base, queries, base.rows, radius, metric, allowed);
  const std::optional<MatrixView> view = queries != nullptr ? std::optional<MatrixView>(*queries) : std::nullopt;
  SCOPED_TRACE(testing::Message() << "metric " << static_cast<int>(metric) << ", k " << k << ", mask "
                                  << allowed.size());
  for (size_t i = 0; i < kMethods.size(); ++i) {
    ASSERT_TRUE(same_pairs(detail::nearest(stored, view, {k, metric, execution, allowed}, kMethods[i]), top))
        << "method " << i;
    ASSERT_TRUE(same_pairs(detail::within(stored, metric, {view, radius, allowed, {}, kMethods[i]}, execution), near))
        << "method " << i;
  }
  const SearchIndex index(stored, {metric, execution});
  const SearchOptions options{k, execution, allowed};
  ASSERT_TRUE(same_pairs(view ? index.search(*view, options) : index.search(std::nullopt, options), top));
  ASSERT_TRUE(same_pairs(view ? index.within(*view, radius, {execution, allowed})
                              : index.within(std::nullopt, radius, {execution, allowed}),
                         near));
}

void expect_oracle(const Problem& p, bool own_rows, int64_t most_rows) {
  const int64_t rows = std::min(p.data.rows, most_rows);
  if (rows < 2) return;
  Dice dice(p.data.rows * 31 + p.centers.rows);
  const Flags allowed = make_mask(dice, rows);
  const int64_t others = (allowed.empty() ? rows : std::ranges::count(allowed, 1)) - 1;
  const Metric metric = p.metric == Metric::l2 && dice.between(0, 3) == 0 ? Metric::dot : p.metric;
  expect_oracle(first_rows(p.data, rows), detail::row_range(p.stored.view(), 0, rows), own_rows ? nullptr : &p.centers,
                std::min(dice.one_of<int64_t>({1, 2, 10, 33, 100}), others), metric, allowed,
                {.threads = p.threads, .target = Search::GetParam()});
}

TEST_P(Search, QueriesMatchTheOracle) {
  for_problems(48, 300'000, [](const Problem& p) { expect_oracle(p, false, INT64_MAX); });
}

TEST_P(Search, ABaseAgainstItselfMatchesTheOracle) {
  for_problems(48, 300'000, [](const Problem& p) { expect_oracle(p, true, p.data.cols > 64 ? 70 : 200); });
}

// Several blocks of queries, runs of panels and levels of a tree.
TEST_P(Search, EveryPatternAgainstItself) {
  for (int pattern = 0; pattern < kPatterns && !HasFailure(); ++pattern) {
    SCOPED_TRACE(pattern);
    const bool crowded =
        static_cast<Pattern>(pattern) == Pattern::few_rows || static_cast<Pattern>(pattern) == Pattern::tiny;
    const Table base = make_table(pattern, static_cast<Pattern>(pattern), scaled(crowded ? 300 : 600), 2 + 2 * pattern);
    expect_oracle(base, base, nullptr, 5, Metric::l2, {}, execution(3));
  }
}

TEST_P(Search, ARowIsLeftOutByItsIndexAndTheRadiusIsIncluded) {
  const Table base = column({5, 5, 7, 5, 10});
  EXPECT_EQ(nearest(base, std::nullopt, {.execution = execution()}).indices.values,
            (std::vector<int64_t>{1, 0, 0, 0, 2}));
  EXPECT_TRUE(same_pairs(
      within(base, std::nullopt, 4, {.execution = execution()}),
      {{0, 3, 6, 9, 12, 12}, {1, 3, 2, 0, 3, 2, 0, 1, 3, 0, 1, 2}, {0, 0, 4, 0, 0, 4, 4, 4, 4, 0, 0, 4}, {}, {}}));
  EXPECT_EQ(within(base, column({1}), 7, {Metric::dot, execution()}).indices, (std::vector<int64_t>{4, 2}));
  const Flags none(5, 0);
  EXPECT_EQ(within(base, base, HUGE_VAL, {.execution = execution(), .allowed = none}).offsets,
            std::vector<int64_t>(6, 0));
}

TEST_P(Search, RowsThatAreNotAllowedMayHoldAnything) {
  const std::array holes{0.0, double{NAN}, HUGE_VAL, 1e300};
  for (const auto& [rows, cols] : {std::pair<int64_t, int64_t>{3, 2}, {300, 3}, {scaled(6000), 70}}) {
    Table base = make_table(1, Pattern::noise, rows, cols);
    const Table queries = make_table(2, Pattern::noise, 20, cols);
    Flags allowed(rows, 1);
    for (int64_t row = 1; row < rows; row += 2) {
      allowed[row] = 0;
      std::fill_n(&base(row, 0), cols, holes[row / 2 % 4]);
    }
    for (const Metric metric : {Metric::l2, Metric::cosine, Metric::dot}) {
      const double any = metric == Metric::dot ? -HUGE_VAL : HUGE_VAL;
      const WithinResult two = oracle::neighbors(base, &queries, 2, any, metric, allowed);
      const WithinResult near = oracle::neighbors(base, &queries, rows, two.distances[1], metric, allowed);
      for (const Methods& methods : kMethods) {
        const NearestResult found = detail::nearest(base, queries, {2, metric, execution(), allowed}, methods);
        EXPECT_TRUE(same(found.indices.values, two.indices));
        EXPECT_TRUE(same(found.distances.values, two.distances));
        EXPECT_TRUE(same_pairs(
            detail::within(base, metric, {queries, two.distances[1], allowed, {}, methods}, execution()), near));
      }
      EXPECT_TRUE(within(base, queries, any, {metric, execution(), Flags(rows, 0)}).indices.empty());
    }
    std::fill_n(&base(rows - 2 + rows % 2, 0), cols, 0);
    const auto refusal = [&](auto asking) {
      return message_of([&] { nearest(base, asking, {1, Metric::cosine, execution(), allowed}); });
    };
    EXPECT_EQ(refusal(queries), "base: row " + std::to_string(rows - 2 + rows % 2) +
                                    " is zero, or too near zero, to have a cosine distance; the mask allowed can leave "
                                    "it out, in a search with queries and no index");
    EXPECT_TRUE(refusal(std::nullopt).starts_with(rows == 3 ? "base: row 1 is zero" : "base: row 3, column 0 is NaN"));
  }
}

TEST_P(Search, ARadiusOfAnySizeUnderEveryMetric) {
  const Table base = make_table(1, Pattern::offset, 70, 20);
  Table queries = make_table(2, Pattern::noise, 8, 20);
  const std::array scales{1e-140, 1e-40, 1e-9, 1.0, 1e4, 1e20, 1e100, 1e140};
  for (int64_t i = 0; i < std::ssize(queries.values); ++i) queries.values[i] *= scales[i / 20];
  for (const Metric metric : {Metric::l2, Metric::cosine, Metric::dot}) {
    const Table distances = oracle::pairwise(queries, base, metric);
    for (const double radius :
         {0.0, 1e-320, 1e308, HUGE_VAL, distances(0, 0), distances(2, 0), distances(5, 0), distances(7, 0)}) {
      const WithinResult expected = oracle::neighbors(base, &queries, base.rows, radius, metric);
      for (const Methods& methods : {kMethods[1], kMethods[2]}) {
        EXPECT_TRUE(same_pairs(detail::within(base, metric, {queries, radius, {}, {}, methods}, execution()), expected))
            << radius;
      }
    }
  }
}

NEARKIT_CPU_SUITE(LongSearch);

TEST_P(LongSearch, ASmallRadiusIsScreenedByTheLeadingColumns) {
  Table base = make_table(1, Pattern::noise, 2100, 64);
  // Some rows are near another, and some are equal to it in all but the last columns.
  for (int64_t row = 1; row < base.rows; row += 50) {
    for (int64_t col = 0; col < (row % 100 == 1 ? 64 : 48); ++col)
      base(row, col) = base(row - 1, col) + (col % 7 == 0 ? 3 : 0);
  }
  for (const auto& [metric, radius] : {std::pair(Metric::l2, 91.0), std::pair(Metric::cosine, 1e-3)}) {
    const WithinResult expected =
        detail::within(base, metric, {std::nullopt, radius, {}, {}, kMethods[2]}, execution());
    EXPECT_EQ(expected.indices.size(), 42);
    const Execution on_target = execution();
    detail::Context context(on_target, "test");
    const detail::Base checked(detail::named_dataset(context, "base", base, metric));
    EXPECT_GT(detail::choose_leading_cols(context, detail::RadiusLists(context, {checked, checked.dataset}, radius, 0)),
              0);
    EXPECT_TRUE(same_pairs(within(base, std::nullopt, radius, {metric, execution()}), expected));
    EXPECT_TRUE(same_pairs(SearchIndex(base, {metric, execution()}).within(std::nullopt, radius), expected));
  }
}

TEST_P(LongSearch, ProjectedRowsGiveTheSameNeighbours) {
  const Execution on_target = execution();
  for (const Pattern pattern : {Pattern::blobs, Pattern::lattice, Pattern::few_rows, Pattern::offset,
                                Pattern::uneven_columns, Pattern::heavy_tails}) {
    for (const Metric metric : {Metric::l2, Metric::cosine}) {
      SCOPED_TRACE(testing::Message() << static_cast<int>(pattern) << ", metric " << static_cast<int>(metric));
      const Table base = make_table(1, pattern, 1500, 70), queries = first_rows(base, 20);
      detail::Context context(on_target, "test");
      const detail::Base checked(detail::named_dataset(context, "base", base, metric));
      const detail::Dataset asked = detail::named_dataset(context, "queries", queries, metric);
      detail::TopLists lists(context, {checked, asked}, 7);
      ASSERT_TRUE(detail::ProjectedBase().search(context, detail::pack_base(context, checked, {})[0], lists, HUGE_VAL));
      EXPECT_TRUE(same_pairs(lists.take(), oracle::neighbors(base, &queries, 7, HUGE_VAL, metric)));
    }
  }
}

TEST_P(LongSearch, ProjectedRowsKeepToTheMaskAndMayBeGivenUp) {
  const Table base = make_table(1, Pattern::noise, 900, 70);
  Flags allowed(base.rows);
  for (int64_t row = 0; row < base.rows; ++row) allowed[row] = row % 3 != 0 ? 1 : 0;
  const WithinResult expected = oracle::neighbors(base, nullptr, 7, HUGE_VAL, Metric::l2, allowed);
  const Execution on_target = execution();
  for (const double doubts_per_pair : {HUGE_VAL, 0.0}) {
    detail::Context context(on_target, "test");
    const detail::Base checked(detail::named_dataset(context, "base", base, Metric::l2));
    detail::TopLists lists(context, {checked, checked.dataset, detail::Mask(context, allowed, base.rows), 0}, 7);
    const auto packed = detail::pack_base(context, checked, {});
    ASSERT_TRUE(detail::ProjectedBase().search(context, packed[0], lists, doubts_per_pair));
    EXPECT_TRUE(same_pairs(lists.take(), expected)) << doubts_per_pair;
  }
}

/// Of noise, with the columns from `strong` on much weaker.
Table with_weak_columns(int seed, int64_t rows, int64_t strong) {
  Table table = make_table(seed, Pattern::noise, rows, 128);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t col = strong; col < table.cols; ++col) table(row, col) /= 100;
  }
  return table;
}

TEST_P(LongSearch, ProjectedRowsAreNoFurtherApartAndLittleCloser) {
  const Table base = with_weak_columns(1, 300, 40);
  const Execution on_target = execution();
  detail::Context context(on_target, "test");
  const detail::Base checked(detail::named_dataset(context, "base", base, Metric::l2));
  const detail::Projection projection(context, checked);
  EXPECT_GT(projection.share(), 0.99);
  detail::Storage<float> room;
  const int64_t width = projection.apply(context, checked.dataset, room).cols();
  double norm = 0;
  for (int64_t col = 0; col < width; ++col) norm += double{room[col]} * room[col];
  for (int64_t row = 1; row < base.rows; ++row) {
    double key = 0, projected = 0;
    for (int64_t col = 0; col < base.cols; ++col) key += std::pow(base(row, col) - base(0, col), 2);
    for (int64_t col = 0; col < width; ++col) projected += std::pow(double{room[row * width + col]} - room[col], 2);
    const double widest = projection.widest_key(norm, key);
    EXPECT_LE(projected, widest);
    EXPECT_GT(projected, 0.99 * widest);
  }
}

TEST_P(LongSearch, ManyNeighboursAreConfirmedBestFirstAndTogether) {
  constexpr int64_t kNeighbors = 200;
  const Table base = make_table(1, Pattern::noise, 3000, 128), queries = make_table(2, Pattern::noise, 24, 128);
  const Execution on_target = execution(1);
  for (const Metric metric : {Metric::l2, Metric::cosine, Metric::dot}) {
    detail::Context context(on_target, "test");
    const detail::Base checked(detail::named_dataset(context, "base", base, metric));
    const detail::Dataset asked = detail::named_dataset(context, "queries", queries, metric);
    detail::TopLists lists(context, {checked, asked}, kNeighbors);
    detail::PackedBase packed;
    packed.pack(context, checked, {0, base.rows}, ElementType::uint8);
    EXPECT_LT(detail::screen_sweep(context, packed, lists), 1.3 * kNeighbors * queries.rows);
    EXPECT_TRUE(same_pairs(lists.take(), oracle::neighbors(base, &queries, kNeighbors, any_distance(metric), metric)));
  }
}

TEST_P(LongSearch, AWrongGuessAtTheLimitLosesNoNeighbour) {
  constexpr int64_t kNeighbors = 128;
  const Table queries = make_table(2, Pattern::noise, 6, 20);
  for (const Pattern pattern : {Pattern::noise, Pattern::lattice, Pattern::few_rows}) {
    Table base = make_table(1, pattern, 4500, 20);
    // The first query's nearest rows are too few, and just where the sample is taken.
    for (int64_t row = 512; row < 562; ++row) {
      for (int64_t col = 0; col < base.cols; ++col) base(row, col) = queries(0, col) + base(row, col) / 100;
    }
    EXPECT_TRUE(same_pairs(detail::nearest(base, queries, {kNeighbors, Metric::l2, execution(1)}, kMethods[3]),
                           oracle::neighbors(base, &queries, kNeighbors, HUGE_VAL, Metric::l2)));
  }
}

TEST_P(LongSearch, AFewQueriesUnderCosineTakeRowsOfAnyLength) {
  Table base = make_table(1, Pattern::noise, 700, 40);
  const Table queries = first_rows(base, 20);
  for (int64_t row = 0; row < base.rows; ++row) {
    for (int64_t col = 0; col < base.cols; ++col)
      base(row, col) *= std::ldexp(1.0, static_cast<int>(row % 41 * 8 - 160));
  }
  const Execution on_target = execution();
  detail::Context context(on_target, "test");
  const detail::Base checked(detail::named_dataset(context, "base", base, Metric::cosine));
  const detail::Dataset asked = detail::named_dataset(context, "queries", queries, Metric::cosine);
  detail::TopLists lists(context, {checked, asked}, 5);
  EXPECT_EQ(detail::search_base(context, lists, {}, {}), detail::Sweep::cosine);
  EXPECT_TRUE(same_pairs(lists.take(), oracle::neighbors(base, &queries, 5, HUGE_VAL, Metric::cosine)));
}

TEST_P(LongSearch, TheMemoryLimitChangesNoGraph) {
  const Table base = make_table(1, Pattern::noise, scaled(5000), 40);
  Dice dice(1);
  Flags half(base.rows);
  for (uint8_t& flag : half) flag = dice.between(0, 1);
  for (const Flags& allowed : {Flags(), half}) {
    NearestOptions options{.k = 3, .execution = execution(1), .allowed = allowed};
    const NearestResult expected = detail::nearest(base, std::nullopt, options, kMethods[3]);
    for (const int64_t kilobytes : {0, 3400, 4000}) {
      options.execution.memory = kilobytes << 10;
      EXPECT_EQ(detail::nearest(base, std::nullopt, options, kMethods[2]).indices, expected.indices) << kilobytes;
    }
  }
}

TEST_P(LongSearch, DenseQueriesInFewColumnsLeaveThemselvesOut) {
  const Table base = make_table(1, Pattern::lattice, 700, 2);
  EXPECT_TRUE(same_pairs(nearest(base, std::nullopt, {.k = 12, .execution = execution()}),
                         oracle::neighbors(base, nullptr, 12, HUGE_VAL, Metric::l2)));
}

TEST_P(LongSearch, ATreeHandsOnALongListInParts) {
  const Table base = make_table(1, Pattern::lattice, 9000, 5), queries = first_rows(base, 3);
  EXPECT_TRUE(same_pairs(detail::within(base, Metric::l2, {queries, 9, {}, {}, kMethods[5]}, execution()),
                         oracle::neighbors(base, &queries, base.rows, 9, Metric::l2)));
}

TEST_P(LongSearch, AStreamedBaseTakesAMask) {
  const Table base = make_table(1, Pattern::blobs, 30'000, 20), queries = first_rows(base, 10);
  Flags allowed(base.rows);
  for (int64_t row = 14'000; row < base.rows; row += row < 14'003 ? 1 : 3000) allowed[row] = 1;
  ViewSource source(base);
  NearestOptions options{.k = 5, .execution = execution(1), .allowed = allowed};
  options.execution.memory = 6 << 20;
  EXPECT_TRUE(same_pairs(nearest(source, queries, options),
                         oracle::neighbors(base, &queries, 5, HUGE_VAL, Metric::l2, allowed)));
  EXPECT_GT(source.reads, 2);
}

TEST(Within, HandsOnMorePairsThanFitInMemory) {
  const Table base = make_table(1, Pattern::noise, 400, 20);
  const WithinResult expected = oracle::neighbors(base, nullptr, base.rows, 130'000, Metric::l2);
  const Execution execution{.threads = 2, .memory = 2 << 20};
  WithinResult all{{0}, {}, {}, {}, {}};
  int parts = 0;
  const auto take = [&](int64_t first_query, const WithinResult& part) {
    ++parts;
    EXPECT_EQ(first_query, std::ssize(all.offsets) - 1);
    for (const int64_t offset : std::span(part.offsets).subspan(1))
      all.offsets.push_back(std::ssize(all.indices) + offset);
    all.indices.insert(all.indices.end(), part.indices.begin(), part.indices.end());
    all.distances.insert(all.distances.end(), part.distances.begin(), part.distances.end());
  };
  detail::within(base, Metric::l2, {std::nullopt, 130'000, {}, take}, execution);
  EXPECT_TRUE(same_pairs(all, expected));
  EXPECT_GT(parts, 3);

  try {
    within(base, std::nullopt, 130'000, {.execution = execution});
    ADD_FAILURE() << "nothing was thrown";
  } catch (const InvalidInput& error) {
    EXPECT_EQ(error.kind(), ErrorKind::memory_limit);
    EXPECT_GT(error.needed_bytes(), execution.memory);
    EXPECT_NE(std::string(error.what()).find(" pairs had been found within it"), std::string::npos) << error.what();
  }
}

TEST(Within, ForeseesFarTooManyPairs) {
  const std::array row{1.0F, 2.0F};
  const MatrixView base(row.data(), 1'000'000, 2, 0);
  EXPECT_TRUE(message_of([&] { within(base, std::nullopt, 1); }).starts_with("the radius 1 takes in too many pairs: "));
}

TEST(Within, RefusesBadInput) {
  const Table base = column({1, 2, 3});
  const auto with_mask = [&](const VectorView& allowed, int64_t k = 1) {
    return message_of([&] { nearest(base, std::nullopt, {.k = k, .allowed = allowed}); });
  };
  EXPECT_EQ(with_mask({}, 3), "base: k is 3, but must be from 1 to the number of other rows, which is 2");
  EXPECT_EQ(with_mask(Flags{1, 1}), "allowed: there are 2 values, but the base has 3 rows");
  EXPECT_EQ(with_mask(Flags{1, 2, 0}), "allowed: row 1 is 2, but must be 0 or 1");
  EXPECT_EQ(with_mask(std::vector{1.0, 0.0, 0.5}), "allowed: row 2 is 0.5, but must be 0 or 1");
  EXPECT_EQ(with_mask(std::vector{1, 0, 1}, 2),
            "allowed: k is 2, but only 2 rows are allowed, and each leaves itself out");
  EXPECT_EQ(message_of([&] { within(base, base, -1); }), "radius is -1, but must be at least 0");
  EXPECT_EQ(message_of([&] { within(base, base, NAN, {Metric::dot}); }), "radius is nan, but must be a number");
  EXPECT_EQ(message_of([&] { within(base, Table{1, 2, {1, 2}}, 1); }),
            "queries: there are 2 columns, but the base has 1");
}

}  // namespace
}  // namespace nearkit::test
