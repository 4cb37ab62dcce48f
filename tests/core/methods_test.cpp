// Every method gives the same bits, and each takes effect where it should.
#include "blocks/assign.h"
#include "fixture.h"
#include "kmeans/distinct_rows.h"
#include "kmeans/kmeans.h"
#include "search/labeler.h"

namespace nearkit::test {
namespace {

using detail::Methods;
using detail::ScreenKind;

NEARKIT_CPU_SUITE(ForcedMethods);
NEARKIT_CPU_SUITE(ChosenMethods);

std::vector<Methods> all_methods() {
  std::vector<Methods> list{
      {}, Methods::plain(), {.bytes = true, .collapse = true}, {.bytes = false, .bounds = true, .collapse = false}};
  list.push_back({.collapse = false, .fused = true});
  for (const ScreenKind kind : {ScreenKind::bytes, ScreenKind::floats, ScreenKind::products, ScreenKind::differences}) {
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
        expect_same_fit(detail::kmeans(data, k, options, {.collapse = false, .fused = true}),
                        detail::kmeans(data, k, options, Methods::plain()));
      }
    }
  }
}

/// A labeler, with all that it stands on.
struct Workbench {
  Workbench(Execution on_target, const MatrixView& data, const Table& centers, const Methods& methods)
      : execution(std::move(on_target)),
        context(execution, "test"),
        dataset(detail::make_dataset(context, data, Metric::l2, {})),
        ladder(context, dataset, methods, centers.rows, true),
        labeler(context, dataset, ladder, methods, centers, true) {}

  Execution execution;
  detail::Context context;
  detail::Dataset dataset;
  detail::Ladder ladder;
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

TEST_P(ChosenMethods, TheLadderStepsDownAsFarAsTheDataNeeds) {
  const auto screen_for = [](Pattern pattern, int64_t cols, const Methods& methods = {}) {
    const Table data = make_table(1, pattern, 20'000, cols), centers = first_rows(data, 256);
    Workbench bench(execution(), data, centers, methods);
    bench.labeler.relabel(centers, {});
    return bench.ladder.current();
  };
  EXPECT_EQ(screen_for(Pattern::noise, 256), ScreenKind::bytes);
  EXPECT_EQ(screen_for(Pattern::noise, 256, Methods::plain()), ScreenKind::floats);
  // Eight bits cannot tell apart the several centers within each tight blob.
  EXPECT_EQ(screen_for(Pattern::blobs, 64), ScreenKind::floats);
  EXPECT_EQ(screen_for(Pattern::uneven_columns, 64), ScreenKind::differences);
  EXPECT_EQ(screen_for(Pattern::offset, 8), ScreenKind::products);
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
