// Every method gives the same bits, and each takes effect where it should.
#include "data/memory.h"
#include "fixture.h"
#include "jobs/blocks/assign.h"
#include "jobs/kmeans/distinct_rows.h"
#include "jobs/kmeans/kmeans.h"
#include "jobs/neighbors/index/index.h"
#include "jobs/neighbors/nearest.h"
#include "jobs/neighbors/top_lists.h"
#include "search/box_labeler.h"
#include "search/labeler.h"

namespace nearkit::test {
namespace {

using detail::Methods;
using detail::ScreenKind;

NEARKIT_CPU_SUITE(ForcedMethods);
NEARKIT_CPU_SUITE(ChosenMethods);

std::vector<Methods> all_methods() {
  std::vector<Methods> list{{},
                            Methods::plain(),
                            {.bytes = true, .int16 = false, .collapse = true, .boxes = false},
                            {.bytes = false, .bounds = true, .collapse = false, .boxes = false}};
  list.push_back({.collapse = false, .boxes = false, .fused = true});
  list.push_back({.int16 = true, .collapse = false, .boxes = true, .dense_copy = true});
  list.push_back({.collapse = true, .boxes = true, .dense_copy = false});
  list.push_back({.sorted = true});
  for (const ScreenKind kind :
       {ScreenKind::bytes, ScreenKind::int16, ScreenKind::floats, ScreenKind::products, ScreenKind::differences}) {
    list.push_back({.screen = kind, .bounds = true, .collapse = false});
    list.push_back({.screen = kind, .bounds = false, .collapse = true});
  }
  return list;
}

TEST_P(ForcedMethods, AssignAsTheOracleDoes) {
  for_problems(80, 1'000'000, [](const Problem& p) {
    const AssignResult expected = oracle::assign(p.data, p.centers, {}, p.metric);
    for (int i = 0; const Methods& methods : all_methods()) {
      const AssignOptions options{.metric = p.metric, .execution = execution(p.threads)};
      EXPECT_TRUE(same(detail::assign(p.stored.view(), p.centers, options, methods).labels, expected.labels))
          << "methods " << i;
      ++i;
    }
  });
}

TEST_P(ForcedMethods, SeedAndFitAsThePlainBaselineDoes) {
  for_problems(80, 1'000'000, [](const Problem& p) {
    KMeansOptions options{.max_iter = 12, .min_improvement = 0, .weights = p.weights, .metric = p.metric};
    // Half of the fits start from poor centers, so that labels keep changing and clusters run empty.
    if (p.data.rows % 2 == 0) options.initial_centers = p.centers;
    options.execution = {.threads = 1, .target = "baseline"};
    const KMeansResult expected = detail::kmeans(p.data, p.centers.rows, options, Methods::plain());
    options.execution = execution(p.threads);
    for (int i = 0; const Methods& methods : all_methods()) {
      SCOPED_TRACE(testing::Message() << "methods " << i++);
      expect_same_fit(detail::kmeans(p.stored.view(), p.centers.rows, options, methods), expected);
    }
  });
}

TEST_P(ForcedMethods, KeepManyGroupsOfBoundsRightThroughALongFit) {
  for (const auto& [cols, metric] : {std::pair(2, Metric::l2), {4, Metric::cosine}, {20, Metric::l2}}) {
    const Table data = make_table(1, Pattern::noise, 4100, cols);
    const KMeansOptions options{.max_iter = 30, .min_improvement = 0, .metric = metric, .execution = execution()};
    const KMeansResult expected = detail::kmeans(data, 130, options, Methods::plain());
    EXPECT_GT(expected.iterations, 10);
    for (const Methods& methods : all_methods()) expect_same_fit(detail::kmeans(data, 130, options, methods), expected);
  }
}

TEST_P(ForcedMethods, FuseTheFirstPassWithTiesAndWithout) {
  for (const Pattern pattern : {Pattern::blobs, Pattern::lattice, Pattern::offset}) {
    for (const auto& [cols, k] : {std::pair(1, 2), {3, 5}, {4, 16}}) {
      const Table table = make_table(1, pattern, 5003, cols);
      const Matrix<float> data{table.rows, cols, {table.values.begin(), table.values.end()}};
      for (const int max_iter : {0, 5}) {
        const KMeansOptions options{.max_iter = max_iter, .execution = execution(3)};
        expect_same_fit(detail::kmeans(data, k, options, {.collapse = false, .boxes = false, .fused = true}),
                        detail::kmeans(data, k, options, Methods::plain()));
      }
    }
  }
}

TEST_P(ForcedMethods, BoxesSeedAndFitManyRowsAsThePlainPathDoes) {
  for (int pattern = 0; pattern < kPatterns; ++pattern) {
    SCOPED_TRACE(pattern);
    Dice dice(pattern);
    const Table data = make_table(dice, static_cast<Pattern>(pattern), scaled(40'000), 1 + pattern % 4);
    const std::vector<double> weights = pattern % 3 == 1 ? make_weights(dice, data.rows) : std::vector<double>();
    const KMeansOptions options{.max_iter = 8, .min_improvement = 0, .weights = weights, .execution = execution(3)};
    for (const int64_t k : {2, 70}) {
      expect_same_fit(detail::kmeans(data, k, options, {.collapse = false, .boxes = true}),
                      detail::kmeans(data, k, options, Methods::plain()));
    }
  }
}

/// So many find their leaves in a table, and are summed in long runs.
TEST(OneColumn, AMillionRowsFitAsOnThePlainPath) {
  for (const Pattern pattern : {Pattern::heavy_tails, Pattern::offset}) {
    const Table data = make_table(1, pattern, 1'100'003, 1);
    const KMeansOptions options{.init = Init::random, .max_iter = 4, .min_improvement = 0};
    const KMeansResult found = detail::kmeans(data, 5, options, {.collapse = false, .boxes = true});
    const KMeansResult expected = detail::kmeans(data, 5, options, Methods::plain());
    EXPECT_TRUE(same(found.labels, expected.labels));
    EXPECT_EQ(found.centers, expected.centers);
    EXPECT_EQ(found.scores, expected.scores);
  }
}

/// So many sums are shared out by label, or for column-major rows by column.
TEST_P(ForcedMethods, PrefixesAndLargeSumsFitWideRowsInAnyLayout) {
  const Table data = representable(make_table(1, Pattern::noise, scaled(6000), 96), ElementType::int8);
  const KMeansOptions options{.init = Init::random, .max_iter = 10, .min_improvement = 0, .execution = execution(3)};
  const KMeansResult expected = expect_lloyd(data, first_rows(data, 400), {}, options);
  const Table start = first_rows(data, 400);
  for (const Layout layout : {Layout::dense, Layout::transposed, Layout::spread}) {
    KMeansOptions given = options;
    given.initial_centers = start;
    const Stored stored(data, ElementType::float32, layout);
    expect_same_fit(detail::kmeans(stored.view(), 400, given, {.screen = ScreenKind::bytes, .dense_copy = false}),
                    expected);
  }
}

/// A labeler, with all that it stands on.
struct Workbench {
  Workbench(Execution on_target, const MatrixView& data, const Table& centers, const Methods& methods)
      : execution(std::move(on_target)),
        context(execution, "test"),
        dataset(detail::make_dataset(context, data, Metric::l2, {})),
        cascade(context, dataset, methods, centers.rows, true),
        labeler(context, dataset, cascade, methods, centers, true) {}

  Execution execution;
  detail::Context context;
  detail::Dataset dataset;
  detail::Cascade cascade;
  detail::Labeler labeler;
};

/// The share of all pairs that is scanned in the last of some passes, with the centers moving by `step` in each.
double scanned_share(const Execution& execution, const Table& data, Table centers, double step,
                     const Methods& methods) {
  Workbench bench(execution, data, centers, methods);
  int64_t scanned = bench.labeler.relabel(centers, {}).scanned;
  for (int pass = 0; pass < 5; ++pass) {
    for (int64_t i = 0; i < centers.rows; ++i) centers(i, 0) += step;
    scanned = bench.labeler.relabel(centers, std::vector<double>(centers.rows, 1.01 * step * step)).scanned;
  }
  EXPECT_TRUE(same(bench.labeler.take_labels(), oracle::assign(data, centers).labels));
  return static_cast<double>(scanned) / static_cast<double>(data.rows * centers.rows);
}

TEST_P(ChosenMethods, BoundsSkipMostRowsAfterSmallMoves) {
  for (const int64_t cols : {3, 64}) {
    const Table data = make_table(1, Pattern::blobs, 5000, cols), centers = fit(data, 100).centers;
    EXPECT_LT(scanned_share(execution(), data, centers, 1.0 / 1024, {}), 0.2);
    EXPECT_EQ(scanned_share(execution(), data, centers, 1.0 / 1024, {.bounds = false}), 1);
  }
}

TEST_P(ChosenMethods, BoundsAreNotKeptWhereAScanCostsLessThanTheirUpkeep) {
  const Table data = make_table(1, Pattern::blobs, 5000, 1), centers = fit(data, 2).centers;
  EXPECT_EQ(scanned_share(execution(), data, centers, 1.0 / 1024, {}), 1);
  EXPECT_LT(scanned_share(execution(), data, centers, 1.0 / 1024, {.bounds = true}), 1);
}

TEST_P(ChosenMethods, OneRestlessCenterInEachGroupCostsOnlyAPrefix) {
  const Table data = make_table(1, Pattern::noise, 5000, 192);
  Table centers = fit(data, 256, {.max_iter = 3}).centers;
  Workbench bench(execution(), data, centers, {});
  bench.labeler.relabel(centers, {});
  std::vector<double> shifts(centers.rows);
  for (int64_t label = 0; label < centers.rows; label += 32) {
    centers(label, 0) += 200;
    shifts[label] = 201 * 201;
  }
  EXPECT_LT(bench.labeler.relabel(centers, shifts).scanned, data.rows * centers.rows / 2);
  EXPECT_TRUE(same(bench.labeler.take_labels(), oracle::assign(data, centers).labels));
}

TEST_P(ChosenMethods, FewCentersGetSixteenBitsWhereMemoryAllows) {
  for (const int64_t cols : {13, 128, 768}) {
    const Table data = make_table(1, Pattern::noise, 2000, cols), centers = first_rows(data, 10);
    Workbench bench(execution(), data, centers, {});
    EXPECT_LT(bench.labeler.relabel(centers, {}).confirmed, data.rows / 4);
    EXPECT_EQ(bench.cascade.current(), ScreenKind::int16);
    EXPECT_NE(Workbench({.target = GetParam(), .memory = 1000}, data, centers, {}).cascade.current(),
              ScreenKind::int16);
  }
}

TEST_P(ChosenMethods, ModestShapesGetSixteenBitsToo) {
  const auto screen = [&](int64_t cols, int64_t k) {
    const Table data = make_table(1, Pattern::noise, 2000, cols);
    return Workbench(execution(), data, first_rows(data, k), {}).cascade.current();
  };
  EXPECT_EQ(screen(20, 160), ScreenKind::int16);
  EXPECT_NE(screen(33, 1024), ScreenKind::int16);
  EXPECT_NE(screen(384, 256), ScreenKind::int16);
}

TEST_P(ChosenMethods, BoxesTakeFewColumnsAndLeaveFewPairs) {
  const Execution on_target = execution(2);
  detail::Context context(on_target, "test");
  const auto pairs_per_row = [&](int64_t cols, int passes) {
    const Table data = make_table(1, Pattern::noise, 100'000, cols);
    const auto boxes =
        detail::Boxes::sort(context, detail::make_dataset(context, data, Metric::l2, {}), 50, passes, false);
    if (!boxes) return 50.0;
    const detail::WorkCounts counts =
        detail::BoxLabeler(context, *boxes).relabel(first_rows(data, 50), [](const detail::Block&, int) {});
    return static_cast<double>(counts.confirmed) / static_cast<double>(data.rows);
  };
  EXPECT_LT(pairs_per_row(1, 20), 0.3);
  EXPECT_LT(pairs_per_row(2, 20), 1.5);
  EXPECT_EQ(pairs_per_row(2, 1), 50);
  EXPECT_EQ(pairs_per_row(5, 20), 50);
  const Table column = make_table(1, Pattern::noise, 20'000, 1);
  EXPECT_NE(detail::Boxes::sort(context, detail::make_dataset(context, column, Metric::l2, {}), 8, 4, false), nullptr);
  const Table few = make_table(1, Pattern::noise, 20'000, 2);
  EXPECT_EQ(detail::Boxes::sort(context, detail::make_dataset(context, few, Metric::l2, {}), 10'000, 20, false),
            nullptr);
}

TEST_P(ChosenMethods, AnAbsurdValueOrScaleLeavesNoMoreDoubts) {
  const Table table = make_table(1, Pattern::noise, 4000, 64);
  const auto doubts = [&](double factor, float cell) {
    Matrix<float> data{table.rows, table.cols};
    for (const double value : table.values) data.values.push_back(static_cast<float>(value * factor));
    data(300, 5) += cell;
    const Table all{data.rows, data.cols, {data.values.begin(), data.values.end()}}, centers = first_rows(all, 256);
    Workbench bench(execution(), data, centers, {});
    const int64_t confirmed = bench.labeler.relabel(centers, {}).confirmed;
    EXPECT_TRUE(same(bench.labeler.take_labels(), oracle::assign(all, centers).labels));
    return confirmed;
  };
  const int64_t usual = doubts(1, 0);
  EXPECT_LT(doubts(1, 9.97e36F), 2 * usual + 256);
  EXPECT_LT(doubts(0x1p-135, 0), 2 * usual + 256);
}

/// The sweep that a search takes, with the memory counted as the public call counts it.
detail::Sweep sweep_for(const Execution& execution, const Table& base, const Table& queries) {
  detail::Context context(execution, "test");
  const detail::Base checked(detail::make_dataset(context, base, Metric::l2, {}));
  const detail::Dataset asked = detail::make_dataset(context, queries, Metric::l2, {});
  detail::claim_memory(context, checked.dataset, 0, 0);
  detail::TopLists lists(context, {checked, asked}, 10);
  const detail::Sweep sweep = detail::search_base(context, lists, {}, {});
  EXPECT_EQ(lists.take().indices, detail::nearest(base, queries, {.k = 10}, {.direct = true}).indices);
  return sweep;
}

TEST_P(ChosenMethods, NeighboursKeepTheirScreenWithManyThreadsAndAnAbsurdValue) {
  Table base = make_table(1, Pattern::noise, scaled(20'000), 32);
  const Table queries = make_table(2, Pattern::noise, scaled(1000), 32);
  for (const int threads : {16, 20, 128})
    EXPECT_EQ(sweep_for(execution(threads), base, queries), detail::Sweep::screened);
  base(7, 7) = 1e20;
  EXPECT_EQ(sweep_for(execution(), base, queries), detail::Sweep::screened);
}

TEST_P(ChosenMethods, NeighboursInFarGroupsOrAmongEqualRowsAreScreenedByDifferences) {
  for (const Pattern pattern : {Pattern::uneven_columns, Pattern::few_rows}) {
    const Table base = make_table(1, pattern, 10'000, 32);
    EXPECT_EQ(sweep_for(execution(), base, first_rows(base, 100)), detail::Sweep::crowded);
  }
}

TEST_P(ChosenMethods, OneCrowdedQueryDoesNotCostAnIndexItsEightBits) {
  Table base = make_table(1, Pattern::noise, 64'000, 64);
  // The first row has near copies in a place that no other probe is in.
  for (int64_t row = 1; row < base.rows; row += 2) {
    for (int64_t col = 0; col < base.cols; ++col) base(row, col) = base(0, col) + base(row, col) / 50;
  }
  const SearchIndex index(base, {.execution = execution(1)});
  EXPECT_EQ(detail::IndexState::of(index)->packing.ranges.at(0).type(), ElementType::uint8);
}

TEST_P(ChosenMethods, NeighboursTakeTheTreeWhereItRulesOutMuch) {
  const auto sweep = [](int64_t cols) {
    return sweep_for(execution(), make_table(1, Pattern::noise, 20'000, cols),
                     make_table(2, Pattern::noise, 1500, cols));
  };
  EXPECT_EQ(sweep(4), detail::Sweep::tree);
  EXPECT_EQ(sweep(16), detail::Sweep::screened);
}

/// A sweep of such rows would confirm far more of them if they were sorted by a column.
TEST_P(ChosenMethods, AFewHundredQueriesInFewColumnsTakeTheTree) {
  const Table base = make_table(1, Pattern::noise, 20'000, 4);
  EXPECT_EQ(sweep_for(execution(), base, make_table(2, Pattern::noise, 200, 4)), detail::Sweep::tree);
  EXPECT_NE(sweep_for(execution(), base, make_table(2, Pattern::noise, 4, 4)), detail::Sweep::tree);
}

TEST_P(ChosenMethods, ANarrowIndexWalksATreeUnderAnyMask) {
  const Table base = make_table(1, Pattern::noise, 50'000, 3), queries = make_table(2, Pattern::noise, 100, 3);
  const SearchIndex index(base, {.execution = execution(1)});
  const detail::IndexState& state = *detail::IndexState::of(index);
  for (const int64_t one_in : {5, 10, 20, 100}) {
    std::vector<uint8_t> allowed(base.rows);
    for (int64_t row = 0; row < base.rows; row += one_in) allowed[row] = 1;
    const Execution on_target = execution(1);
    detail::Context context(on_target, "test");
    const detail::CheckedInput input(context, state.base, MatrixView(queries), allowed);
    detail::TopLists lists(context, input, 10);
    EXPECT_EQ(detail::search_base(context, lists, state.packing, {}), detail::Sweep::tree) << one_in;
  }
}

TEST_P(ChosenMethods, TheCascadeStepsDownAsFarAsTheDataNeeds) {
  const auto screen_on = [](const Table& data, const Methods& methods) {
    const Table centers = first_rows(data, 256);
    Workbench bench(execution(), data, centers, methods);
    bench.labeler.relabel(centers, {});
    return bench.cascade.current();
  };
  const auto screen_for = [&](Pattern pattern, int64_t cols, const Methods& methods = {}) {
    return screen_on(make_table(1, pattern, 20'000, cols), methods);
  };
  EXPECT_EQ(screen_for(Pattern::noise, 256), ScreenKind::bytes);
  EXPECT_EQ(screen_for(Pattern::noise, 256, Methods::plain()), ScreenKind::floats);
  // Eight bits cannot tell apart the many centers within each of two tight groups.
  Table groups = make_table(1, Pattern::noise, 20'000, 64);
  for (int64_t row = 0; row < groups.rows; row += 2) {
    for (int64_t col = 0; col < groups.cols; ++col) groups(row, col) += 500;
  }
  EXPECT_EQ(screen_on(groups, {.int16 = false}), ScreenKind::floats);
  EXPECT_EQ(screen_for(Pattern::uneven_columns, 64), ScreenKind::differences);
  EXPECT_EQ(screen_for(Pattern::offset, 8, {.int16 = false}), ScreenKind::products);
  EXPECT_EQ(screen_for(Pattern::uneven_columns, 8), ScreenKind::differences);
}

TEST_P(ChosenMethods, PixelsCollapseAndNoiseDoesNot) {
  const Execution on_target = execution(1);
  detail::Context context(on_target, "test");
  const auto rows_left = [&](Pattern pattern, bool forced) {
    const Stored pixels(representable(make_table(1, pattern, 100'000, 3), ElementType::uint8), ElementType::uint8,
                        Layout::dense);
    const detail::Dataset dataset = detail::make_dataset(context, pixels.view(), Metric::l2, {});
    const auto distinct = detail::DistinctRows::find(context, dataset, 64, forced);
    return distinct ? distinct->dataset().rows() : dataset.rows();
  };
  EXPECT_EQ(rows_left(Pattern::lattice, false), 27);
  EXPECT_EQ(rows_left(Pattern::blobs, false), 100'000);
  EXPECT_LT(rows_left(Pattern::blobs, true), 100'000);
}

TEST_P(ChosenMethods, CollapsedPixelsFitAsAllOfThemDo) {
  // Enough rows for each thread to collapse a stretch of its own.
  const Table data = make_table(1, Pattern::lattice, 600'001, 4);
  const Stored pixels(data, ElementType::uint8, Layout::dense);
  const KMeansOptions options{.max_iter = 4, .execution = execution(3)};
  expect_same_fit(detail::kmeans(pixels.view(), 9, options, {}),
                  detail::kmeans(pixels.view(), 9, options, Methods::plain()));
}

}  // namespace
}  // namespace nearkit::test
