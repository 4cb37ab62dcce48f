#include <numeric>
#include <thread>

#include "child.h"
#include "fixture.h"
#include "interpolation_oracle.h"
#include "jobs/neighbors/nearest.h"
#include "jobs/neighbors/tree_search.h"
#include "runtime/text.h"
#include "tree/point_tree.h"

namespace nearkit::test {
namespace {

using detail::text;
constexpr InterpolateMode kMajority = InterpolateMode::majority;
const double kEmpty = std::nan("");

Table pairs(const std::vector<double>& values) { return {std::ssize(values) / 2, 2, values}; }

class Interpolation : public OnTarget {
 protected:
  template <class Queries>
  static InterpolateResult run(const MatrixView& points, const MatrixView& values, const Queries& queries,
                               InterpolateOptions options = {}) {
    options.execution.target = GetParam();
    return interpolate(points, values, queries, options);
  }

  static double mean_at(const Table& points, const std::vector<double>& values, double x, double y,
                        const InterpolateOptions& options = {}) {
    return run(points, column(values), pairs({x, y}), options).values(0, 0);
  }

  /// Means may be off by a ten-thousandth of what is promised, or on the sphere by a tenth, and classes not at all.
  static void expect_right(const InterpolateResult& result, const Table& points, const Table& values,
                           const Table& queries, const InterpolateOptions& options) {
    const Table expected = oracle::interpolate(points, values, queries, options);
    const auto [least, most] = std::ranges::minmax(values.values);
    const bool votes = options.mode == kMajority;
    const double error = votes ? 0 : (most - least) * (options.lonlat ? 1e-7 : 1e-10);
    std::vector<double> found = result.values.values;
    for (const int64_t c : result.classes) found.push_back(c == result.no_class ? kEmpty : static_cast<double>(c));
    ASSERT_EQ(found.size(), expected.values.size());
    for (size_t i = 0; i < found.size(); ++i) {
      if (std::abs(found[i] - expected.values[i]) <= error) continue;
      ASSERT_TRUE(std::isnan(found[i]) && std::isnan(expected.values[i]))
          << "value " << i << " is " << found[i] << " in place of " << expected.values[i];
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, Interpolation, testing::ValuesIn(target_names(std::nullopt)), name_of_case);

Table make_values(Dice& dice, int64_t rows, bool classes) {
  Table values{rows, classes ? 1 : dice.one_of({1, 1, 1, 3, 6})};
  const int64_t kinds = dice.one_of({2, 3, 16});
  for (int64_t i = 0; i < rows * values.cols; ++i) {
    values.values.push_back(classes ? static_cast<double>(dice.between(1, kinds) * 7 - 10) : 1000 + 50 * dice.noise());
  }
  return values;
}

InterpolateOptions make_options(Dice& dice, double scale) {
  return {.k = dice.one_of({1, 2, 4, 11, 11, 12, 13, 30, 100}),
          .power = dice.one_of({1.0, 1.0, 1.0, 2.0, 2.0, 0.0, 0.5, 3.7, 32.0, 400.0}),
          .mode = dice.one_of({InterpolateMode::mean, kMajority}),
          .radius = scale * dice.one_of({HUGE_VAL, HUGE_VAL, HUGE_VAL, 0.0, 0.5, 1.0, 2.5}),
          .execution = {.threads = dice.one_of({1, 3})}};
}

TEST_P(Interpolation, SmallCases) {
  EXPECT_NEAR(mean_at(pairs({0, 0, 4, 0}), {10, 30}, 1, 0), 15, 1e-12);
  EXPECT_EQ(mean_at(pairs({0, 0, 4, 0}), {10, 30}, 0, 0), 10);
  EXPECT_EQ(mean_at(pairs({0, 0, 2, 0}), {-3, -4}, 1, 0), -3.5);
  EXPECT_EQ(mean_at(pairs({179, 0, -179.9, 0}), {1, 2}, 179.9, 0, {.k = 1, .lonlat = true}), 2);
  EXPECT_EQ(mean_at(pairs({0, 0, 9, 9, 0, 5e-11, 0, 0}), {1, 99, 2, 6}, 0, 0, {.k = 1}), 3);
  EXPECT_EQ(mean_at(pairs({3, 4}), {7}, 0, 0, {.radius = 5}), 7);
  EXPECT_TRUE(std::isnan(mean_at(pairs({3, 4}), {7}, 0, 0, {.radius = std::nextafter(5, 0)})));
  // A degree of a great circle is 111.195 km.
  EXPECT_EQ(mean_at(pairs({10, 51}), {7}, 10, 50, {.radius = 111.2, .lonlat = true}), 7);
  EXPECT_TRUE(std::isnan(mean_at(pairs({10, 51}), {7}, 10, 50, {.radius = 111.19, .lonlat = true})));
  EXPECT_EQ(mean_at(pairs({10, 90, -70, 90, 0, 89}), {1, 3, 50}, 123, 90, {.lonlat = true}), 2);
}

TEST_P(Interpolation, RowZeroIsNorth) {
  const InterpolateResult map = run(pairs({0, 0, 0, 10}), column({1, 9}), Grid{3, 2}, {.k = 1});
  EXPECT_EQ(map.values.values, (std::vector<double>{9, 9, 9, 1, 1, 1}));
  EXPECT_EQ(map.bounds, (Bounds{-7.5, 0, 7.5, 10}));
}

TEST_P(Interpolation, SkipsPointsWithAnEmptyValue) {
  const Table points = pairs({0, 0, 2, 0, 1, 1, 0, 2, 2, 2}), values = column({10, 10, kEmpty, 10, 10});
  const InterpolateResult mean = run(points, values, Grid{3, 3});
  EXPECT_EQ(mean.values.values, std::vector<double>(9, 10));
  EXPECT_EQ(mean.warnings, std::vector<std::string>{"skipped 1 point with an empty value"});
  EXPECT_EQ(run(points, values, Grid{3, 3}, {.mode = kMajority}).classes, std::vector<int64_t>(9, 10));

  const Table wide{3, 5, {0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 4, 0, 0, 0, 0}}, query{1, 5, {1, 0, 0, 0, 0}};
  EXPECT_NEAR(run(wide, column({10, kEmpty, 30}), query).values(0, 0), 15, 1e-12);
}

TEST_P(Interpolation, TheLowestClassWinsATie) {
  for (const bool lonlat : {false, true}) {
    for (const std::vector<double>& classes : {std::vector<double>{5, 3, 3, 5}, {3, 5, 5, 3}, {5, 5, 3, 3}}) {
      const InterpolateOptions options{.power = 1.3, .mode = kMajority, .lonlat = lonlat};
      const InterpolateResult map = run(pairs({20, -1, 22, -1, 20, 1, 22, 1}), column(classes), Grid{5, 5}, options);
      EXPECT_EQ(map.classes[12], 3);
      EXPECT_EQ(map.classes[0], classes[2]);
    }
  }
}

TEST_P(Interpolation, AnyIntegerIsAClass) {
  const std::vector<int64_t> classes{-1, 70000, INT64_MIN, INT64_MAX, INT64_MAX - 1, -9999};
  const Table points = pairs({0, 0, 10, 0, 20, 0, 30, 0, 40, 0, 50, 0});
  const InterpolateResult result =
      run(points, VectorView(classes).column(), pairs({1, 0, 11, 0, 21, 0, 31, 0, 41, 0, 51, 0, 99, 0}),
          {.mode = kMajority, .radius = 15});
  EXPECT_EQ(result.classes, (std::vector<int64_t>{-1, 70000, INT64_MIN, INT64_MAX, INT64_MAX - 1, -9999, -10000}));
  EXPECT_EQ(result.no_class, -10000);
}

TEST_P(Interpolation, TheTreeFindsFloat64sNeighbors) {
  for (int seed = 0; seed < scaled(64) && !HasFailure(); ++seed) {
    Dice dice(seed);
    const int64_t cols = dice.one_of({1, 2, 2, 3}), rows = dice.one_of({1, 33, 300, 1500, 1500});
    const int64_t k = std::min<int64_t>(rows, dice.one_of({1, 3, 11, 12, 13, 25, 70, 300, 600, 1100}));
    const double scale = dice.one_of({1.0, 1.0, 1.0, 1e-160, 1e140}), offset = scale * dice.one_of({0.0, 0.0, 5e6});
    const Table points = scatter(dice, static_cast<Scatter>(seed % kScatters), rows, cols, scale, offset);
    const Table queries = scatter(dice, static_cast<Scatter>(dice.between(0, kScatters - 1)), k > 99 ? 70 : 700, cols,
                                  scale, offset + scale * dice.one_of({0.0, 0.0, 0.0, 30.0, 1e9, 1e12}));
    SCOPED_TRACE(text("seed ", seed, ": ", rows, " x ", cols, ", k ", k));
    const Execution settings = execution(2);
    detail::Context context(settings, "test");
    std::vector<int64_t> indices(queries.rows * k), expected_indices;
    std::vector<double> distances(queries.rows * k), expected_distances;
    detail::PointTree(context, points).nearest(context, queries, k, indices.data(), distances.data());
    for (int64_t query = 0; query < queries.rows; ++query) {
      for (const auto& [distance, index] : oracle::closest(points, queries, query, k)) {
        expected_indices.push_back(index);
        expected_distances.push_back(distance);
      }
    }
    EXPECT_TRUE(same(indices, expected_indices));
    EXPECT_TRUE(same(distances, expected_distances));
  }
}

TEST_P(Interpolation, NearestGivesTheBitsOfASweepWithTheTree) {
  for (int seed = 0; seed < scaled(32) && !HasFailure(); ++seed) {
    Dice dice(seed);
    const auto type = dice.one_of({ElementType::float64, ElementType::float32, ElementType::int16});
    const int64_t cols = 1 + seed % 3;
    const Table rows = representable(scatter(dice, static_cast<Scatter>(seed % kScatters), 900, cols), type);
    const Table queries = scatter(dice, static_cast<Scatter>(dice.between(0, 2)), 300, cols);
    const Stored base(rows, type, static_cast<Layout>(dice.between(0, kLayouts - 1)));
    const NearestOptions options{.k = dice.one_of({1, 10, 40}), .execution = execution(2)};
    const NearestResult swept = detail::nearest(base.view(), queries, options, detail::Methods::plain());
    for (const NearestResult& found :
         {nearest(base.view(), queries, options),
          SearchIndex(base.view(), {.execution = execution()}).search(queries, {options.k})}) {
      EXPECT_TRUE(same(found.indices.values, swept.indices.values)) << seed;
      EXPECT_TRUE(same(found.distances.values, swept.distances.values)) << seed;
      EXPECT_EQ(found.target, GetParam());
    }
  }
}

TEST(Interpolate, NearestTakesTheTilesWhereTheySuit) {
  const auto takes_tree = [](int64_t cols, int64_t queries, Metric metric, int64_t memory) {
    const Table rows = make_table(1, Pattern::noise, 900, cols);
    const Execution execution{.threads = 2, .memory = memory};
    detail::Context context(execution, "test");
    const detail::Base base(detail::named_dataset(context, "base", rows, metric));
    return detail::search_in_tiles(context, {base, base.dataset.part(context.target(), 0, queries)}, 40, false, {})
        .has_value();
  };
  EXPECT_TRUE(takes_tree(2, 300, Metric::l2, 0));
  EXPECT_TRUE(takes_tree(2, 16, Metric::l2, 0));
  EXPECT_TRUE(takes_tree(3, 100, Metric::l2, 0));
  EXPECT_FALSE(takes_tree(3, 900, Metric::l2, 0));
  EXPECT_TRUE(takes_tree(1, 300, Metric::l2, 9 << 20));
  EXPECT_FALSE(takes_tree(2, 300, Metric::l2, 100'000));
  EXPECT_FALSE(takes_tree(4, 300, Metric::l2, 0));
  EXPECT_FALSE(takes_tree(2, 2, Metric::l2, 0));
  EXPECT_FALSE(takes_tree(2, 300, Metric::dot, 0));
}

TEST_P(Interpolation, MeansAtAnyScaleOfPlacesAndValues) {
  Dice dice(3);
  for (const double scale : {1e-11, 3e-10, 1.0, 5e17, 1e25, 1e140}) {
    for (const auto& [offset, spread] :
         {std::pair{0.0, 1e-290}, {0.0, 1e-190}, {0.0, 1e190}, {0.0, 1e280}, {-1e4, 1.0}}) {
      const Table points = scatter(dice, Scatter::uniform, 60, 2, scale);
      const Table queries = scatter(dice, Scatter::uniform, 20, 2, scale);
      const Table values = scatter(dice, Scatter::uniform, 60, 1, spread, offset);
      const InterpolateOptions options{.power = dice.one_of({1.0, 2.0})};
      SCOPED_TRACE(text(scale, " ", spread));
      expect_right(run(points, values, queries, options), points, values, queries, options);
    }
  }
}

TEST_P(Interpolation, GridsMatchTheOracle) {
  for (int seed = 0; seed < scaled(64) && !HasFailure(); ++seed) {
    Dice dice(seed);
    const bool lonlat = seed % 5 == 4;
    const double scale = lonlat ? dice.one_of({1e-6, 1.0, 8.0}) : 1, offset = lonlat ? 0 : dice.one_of({0.0, 5e6});
    const Table points =
        scatter(dice, static_cast<Scatter>(seed % kScatters), dice.one_of({5, 150, 500}), 2, scale, offset);
    InterpolateOptions options = make_options(dice, lonlat ? 111 * scale : 1);
    options.lonlat = lonlat;
    const Table values = make_values(dice, points.rows, options.mode == kMajority);
    // Centers at multiples of 0.2 or 0.25 fall on the lattices' points and midway between them.
    const int64_t width = dice.one_of({1, 17, 41, 71}), height = dice.one_of({1, 9, 33});
    const double half = scale * dice.one_of({0.1, 0.125}), x = half * static_cast<double>(width),
                 y = half * static_cast<double>(height), east = offset + dice.one_of({0.0, 0.0, 0.0, 180.0});
    const Bounds bounds{east - x, offset - y, east + x, offset + y};
    SCOPED_TRACE(text("seed ", seed));
    expect_right(run(points, values, Grid{width, height, bounds}, options), points, values,
                 oracle::cell_centers(width, height, bounds), options);
  }
}

TEST_P(Interpolation, ListsOfAnyTypeAndWidthMatchTheOracle) {
  for (int seed = 0; seed < scaled(64) && !HasFailure(); ++seed) {
    Dice dice(seed);
    const bool lonlat = seed % 5 == 4;
    const int64_t cols = lonlat ? 2 : dice.one_of({1, 2, 3, 4, 9});
    const auto type =
        dice.one_of({ElementType::float64, ElementType::float64, ElementType::float32, ElementType::int16});
    const auto make = [&](int kind, int64_t rows) {
      return representable(scatter(dice, static_cast<Scatter>(kind), rows, cols, lonlat ? 8.9 : 1), type);
    };
    const Table points = make(seed % kScatters, dice.one_of({1, 40, 700}));
    const Table queries = make(dice.one_of({0, 1, 2, seed % kScatters}), dice.one_of({1, 9, 300}));
    InterpolateOptions options = make_options(dice, lonlat ? 1000 : 1);
    options.lonlat = lonlat;
    if (seed % 7 == 6) options.k = dice.one_of<int64_t>({600, INT64_MAX});
    const Table values = make_values(dice, points.rows, options.mode == kMajority);
    const auto layout = [&] { return static_cast<Layout>(dice.between(0, kLayouts - 1)); };
    SCOPED_TRACE(text("seed ", seed));
    expect_right(run(Stored(points, type, layout()).view(), Stored(values, ElementType::float64, layout()).view(),
                     Stored(queries, type, layout()).view(), options),
                 points, values, queries, options);
  }
}

TEST_P(Interpolation, ManyQueriesOnACrowdOfPointsTakeItsMean) {
  for (const int64_t cols : {2, 4}) {
    Dice dice(1);
    const Table points = scatter(dice, Scatter::repeats, 3000, cols), values = make_values(dice, points.rows, false);
    const Table queries = first_rows(points, 40);
    expect_right(run(points, values, queries), points, values, queries, {});
  }
}

/// Enough points for a tree in several parts, and enough queries for several blocks, chunks and threads.
TEST_P(Interpolation, AQueryHasTheSameBitsHoweverItIsAsked) {
  Dice dice(2);
  const Table points = scatter(dice, Scatter::uniform, 40000, 2), values = make_values(dice, points.rows, false);
  const Bounds bounds{-2, -3, 2, 1};
  const Table centers = oracle::cell_centers(150, 140, bounds);
  const Interpolator index(points, values);
  const Table whole = run(points, values, Grid{150, 140, bounds}, {.execution = {.threads = 1}}).values;
  const auto part = [&](int64_t begin, int64_t count) {
    return std::vector(&whole(begin, 0), &whole(begin, 0) + count * whole.cols);
  };
  EXPECT_TRUE(same(index.interpolate(Grid{150, 140, bounds, 37, 5}, {execution()}).values.values, part(37 * 150, 750)));
  const InterpolateResult few = index.interpolate(first_rows(centers, 3), {execution()});
  EXPECT_TRUE(same(few.values.values, part(0, 3)));
  expect_right(index.interpolate(first_rows(centers, 150), {execution()}), points, values, first_rows(centers, 150),
               {});

  std::vector<Table> results(3);
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 3; ++i) {
      Execution settings = execution(i + 1);
      settings.memory = i == 0 ? std::ssize(whole.values) * 8 + 900'000 : 0;
      threads.emplace_back([&, i, settings] { results[i] = index.interpolate(centers, {settings}).values; });
    }
  }
  for (const Table& result : results) EXPECT_TRUE(same(result.values, whole.values));
}

TEST(Interpolate, NamesWhatIsWrong) {
  const Table points = pairs({0, 0, 1, 1}), values = column({1, 2}), query = pairs({0, 1});
  const auto refusal = [](const Table& p, const MatrixView& v, const auto& q, const InterpolateOptions& o = {}) {
    return message_of([&] { interpolate(p, v, q, o); });
  };
  const auto expect = [](const std::string& message, const std::string& start) {
    EXPECT_EQ(message.substr(0, start.size()), start);
  };
  expect(refusal(pairs({}), column({}), query), "points: there are 0 rows");
  expect(refusal(pairs({0, 0, 1, kEmpty}), column({1, kEmpty}), query), "points: row 1, column 1 is NaN");
  expect(refusal(points, values, pairs({HUGE_VAL, 0})), "queries: row 0, column 0 is infinite");
  expect(refusal(points, values, column({1})), "queries: there are 1 columns, but the points have 2");
  expect(refusal(points, column({1}), query), "values: there are 1 rows for 2 points");
  expect(refusal(points, column({kEmpty, kEmpty}), query), "values: all 2 are empty");
  expect(refusal(points, column({1, -HUGE_VAL}), query), "values: row 1 is infinite");
  expect(refusal(points, column({1, 1e300}), query), "values: row 1 is 1e+300, so large");
  expect(refusal(points, column({1, 2.5}), query, {.mode = kMajority}), "values: row 1 is 2.5, but a class");
  const std::vector<uint64_t> huge{1, UINT64_MAX};
  expect(refusal(points, VectorView(huge).column(), query, {.mode = kMajority}), "values: row 1 is 1.8");
  expect(refusal(points, points, query, {.mode = kMajority}), "values: there are 2 columns");
  expect(refusal(points, values, query, {.k = 0}), "k is 0");
  expect(refusal(points, values, query, {.power = -1}), "power is -1");
  expect(refusal(points, values, query, {.radius = kEmpty}), "radius is nan");
  expect(refusal(points, values, pairs({0, 91}), {.lonlat = true}), "queries: row 0, column 1 is 91, but a latitude");
  expect(refusal(values, values, Grid{2, 2}), "points: there are 1 columns, but a grid takes 2");
  expect(refusal(points, values, Grid{0, 2}), "grid: the size is 0x2");
  expect(refusal(points, values, Grid{2, 2, {}, 1, 2}), "grid: 2 rows from row 1 are not within its 2");
  expect(refusal(points, values, Grid{INT32_MAX, INT32_MAX}), "grid: 4611686014132420609 cells are too many");
  expect(refusal(points, values, Grid{2, 2, Bounds{0, 1, 1, 0}}), "bounds: 0, 1, 1, 0 enclose nothing");
  expect(refusal(points, values, Grid{2, 2, Bounds{0, 0, HUGE_VAL, 1}}), "bounds: 0, 0, inf, 1 are not all finite");
  expect(refusal(points, values, Grid{2, 9, Bounds{0, 0, 1, 99}}, {.lonlat = true}), "bounds: 0, 0, 1, 99 put cells");
  expect(refusal(points, values, Grid{999, 999}, {.execution = {.memory = 1 << 20}}), "the memory limit is");
  EXPECT_EQ(interpolate(points, values, pairs({})).values.rows, 0);
}

TEST(Interpolate, ReportsProgressAndCanBeCancelled) {
  std::vector<int64_t> done;
  const auto stop_halfway = [&](const Progress& progress) {
    done.push_back(progress.done);
    return progress.done < progress.total / 2;
  };
  EXPECT_THROW(interpolate(pairs({0, 0, 1, 1}), column({1, 2}), Grid{600, 600},
                           {.execution = {.threads = 1, .progress = stop_halfway}}),
               Cancelled);
  EXPECT_TRUE(std::ranges::is_sorted(done));
  EXPECT_LT(done.back(), 600 * 600);
}

TEST(InterpolationLimits, ManyNeighboursAreSharedAmongThreads) {
  const Table points = make_table(1, Pattern::noise, 6000, 2), values = make_table(2, Pattern::noise, 6000, 1);
  int jobs = 0;
  const Interpolator index(points, values, {.k = 6000});
  const Execution lending{.threads = 2, .target = "auto", .submit = [&](const std::function<void()>&) { ++jobs; }};
  EXPECT_EQ(index.interpolate(Grid{20, 20}, {lending}).values.rows, 400);
  EXPECT_GT(jobs, 0);
}

TEST(InterpolationLimits, ClassesAndAWideIndexCountAgainstTheMemoryLimit) {
  constexpr int64_t kRows = 100'000;
  const auto fits = [](const Table& points, const MatrixView& values, InterpolateMode mode, int64_t memory) {
    const InterpolateOptions options{.mode = mode, .execution = {.threads = 1, .target = "auto", .memory = memory}};
    try {
      return interpolate(points, values, first_rows(points, 1), options).warnings.empty();
    } catch (const InvalidInput&) {
      return false;
    }
  };
  const Table flat = make_table(1, Pattern::noise, kRows, 2), wide = make_table(1, Pattern::noise, kRows, 8);
  std::vector<int64_t> classes(kRows);
  const MatrixView view(classes.data(), kRows, 1);
  EXPECT_TRUE(fits(flat, view, InterpolateMode::majority, 6 << 20));
  std::iota(classes.begin(), classes.end(), 0);
  EXPECT_FALSE(fits(flat, view, InterpolateMode::majority, 6 << 20));
  // The values take 12 MB and the index 8, so either fits alone.
  const Table values = make_table(2, Pattern::noise, kRows, 15);
  EXPECT_FALSE(fits(wide, values, InterpolateMode::mean, 16 << 20));
  EXPECT_TRUE(fits(wide, values, InterpolateMode::mean, 32 << 20));
}

TEST(InterpolationLimits, WideQueriesAreNotWidened) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitiser's own memory would be counted";
#endif
  constexpr int64_t kCols = 50'000;
  std::vector<uint8_t> bytes(kCols + 256);
  std::iota(bytes.begin(), bytes.end(), 0);
  const MatrixView points(bytes.data(), 20, kCols, 1), queries(bytes.data(), 256, kCols, 1);
  const InterpolateOptions options{.execution = {.threads = 1, .target = "auto"}};
  EXPECT_LT(peak_growth([&] { interpolate(points, MatrixView(bytes.data(), 20, 1), queries, options); }), 48 << 20);
}

TEST(InterpolationLimits, DefaultBoundsEncloseSomethingFarFromZero) {
  const Table points{2, 2, {1e17, 0, 1e17, 1}};
  const Bounds bounds = interpolate(points, column({1, 2}), Grid{2, 2}).bounds;
  EXPECT_LT(bounds.xmin, bounds.xmax);
}

TEST(InterpolationLimits, LongitudesTakeTheShortWayRound) {
  const auto span = [](double first, double second, std::optional<Bounds> given = {}, bool lonlat = true) {
    const Table points{2, 2, {first, -17, second, -16}};
    const Bounds bounds = interpolate(points, column({1, 2}), Grid{2, 2, given}, {.lonlat = lonlat}).bounds;
    return std::vector{bounds.xmin, bounds.xmax};
  };
  EXPECT_EQ(span(179, -179), (std::vector<double>{179, 181}));
  EXPECT_EQ(span(359, 1), (std::vector<double>{-1, 1}));
  EXPECT_EQ(span(170, 200), (std::vector<double>{170, 200}));
  EXPECT_EQ(span(-90, 90), (std::vector<double>{-90, 90}));
  EXPECT_EQ(span(179, -179, {}, false), (std::vector<double>{-179, 179}));
  EXPECT_EQ(span(0, 1, Bounds{179, -17, -179, -16}), (std::vector<double>{179, 181}));
  EXPECT_THROW(span(0, 1, Bounds{179, -17, -179, -16}, false), InvalidInput);
}

}  // namespace
}  // namespace nearkit::test
