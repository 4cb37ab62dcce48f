#include <cfenv>
#include <cmath>
#include <thread>

#include "child.h"
#include "fixture.h"

namespace nearkit::test {
namespace {

NEARKIT_CPU_SUITE(Prepared);

MatrixView some_rows(const MatrixView& view, int64_t first, int64_t count) {
  const void* start = static_cast<const std::byte*>(view.data()) + first * view.row_stride_bytes();
  return {start, view.type(), count, view.cols(), view.row_stride_bytes(), view.col_stride_bytes()};
}

/// In one call with distances, and then the first rows in calls of growing size without.
void expect_assigned(Assigner& assigner, const MatrixView& data, const AssignResult& expected) {
  std::vector<int32_t> labels(data.rows(), -1);
  std::vector<double> distances(data.rows(), -1);
  assigner.run(data, labels, distances);
  ASSERT_TRUE(same(labels, expected.labels));
  ASSERT_TRUE(same(distances, expected.distances));
  for (int64_t first = 0, count = 1; first + count <= std::min<int64_t>(data.rows(), 200); first += count, count *= 2) {
    std::fill_n(&labels[first], count, -1);
    assigner.run(some_rows(data, first, count), std::span(labels).subspan(first, count));
  }
  ASSERT_TRUE(same(labels, expected.labels));
}

AggregateResult totals_of(Aggregator& aggregator, int64_t k, int64_t cols) {
  AggregateResult totals{{k, cols, std::vector<double>(k * cols, -1)}, std::vector<double>(k, -1), {}, {}, {}};
  totals.counts.assign(k, -1);
  aggregator.read(totals.sums.values, totals.weights, totals.counts);
  return totals;
}

void expect_totals(Aggregator& aggregator, const AggregateResult& expected) {
  const AggregateResult actual = totals_of(aggregator, expected.sums.rows, expected.sums.cols);
  EXPECT_TRUE(same(actual.sums.values, expected.sums.values));
  EXPECT_TRUE(same(actual.weights, expected.weights));
  EXPECT_TRUE(same(actual.counts, expected.counts));
}

TEST_P(Prepared, AnAssignerMatchesTheOracle) {
  for_problems(300, 1'500'000, [](const Problem& p) {
    Assigner assigner(p.centers, {p.metric, execution(p.threads)});
    EXPECT_EQ(assigner.target(), GetParam());
    expect_assigned(assigner, p.stored.view(), oracle::assign(p.data, p.centers, {}, p.metric));
  });
}

TEST_P(Prepared, OneAssignerTakesCentersAndRowsOfEveryKind) {
  Assigner assigner(column({0}), {.execution = execution(2)});
  for (int i = 0; i < kPatterns * kPatterns; ++i) {
    const int64_t cols = std::array{3, 16, 40}[i % 3];
    const ElementType type = i % 7 < 3 ? ElementType::float32 : i % 7 < 6 ? ElementType::float64 : ElementType::uint8;
    const Table data = representable(make_table(i, static_cast<Pattern>(i % kPatterns), 70, cols), type);
    const Table centers = make_table(i + 1, static_cast<Pattern>(i / kPatterns), 260, cols);
    SCOPED_TRACE(i);
    assigner.set_centers(centers);
    expect_assigned(assigner, Stored(data, type, Layout::dense).view(), oracle::assign(data, centers));
  }
}

TEST_P(Prepared, AnAssignerTakesAViewOfItsOwnCenters) {
  Assigner assigner(column({1, 5, 9}), {.execution = execution()});
  assigner.set_centers({static_cast<const double*>(assigner.centers().data()) + 2, 3, 1, -1});
  expect_assigned(assigner, column({0, 8}), {{2, 0}, {1, 1}, 2, {}, {}});
}

TEST_P(Prepared, BytesAgainstBytesAreExactAtTheEndsOfTheirRange) {
  for (const int64_t cols : {1, 2, 3, 4, 5, 33, 2048, 2049}) {
    for (const Pattern pattern : {Pattern::lattice, Pattern::blobs}) {
      Table data = make_table(cols, pattern, cols > 100 ? 515 : 2100, cols);
      for (double& value : data.values) value *= pattern == Pattern::lattice ? 255 : 1;
      std::fill_n(&data(1, 0), cols, 255);
      std::fill_n(&data(500, 0), cols, 0);
      data = representable(data, ElementType::uint8);
      const Table centers = first_rows(data, cols > 100 ? 3 : 70);
      Assigner assigner(Stored(centers, ElementType::uint8, Layout::padded).view(), {.execution = execution(3)});
      SCOPED_TRACE(cols);
      const Layout layout = pattern == Pattern::blobs ? Layout::dense : Layout::padded;
      expect_assigned(assigner, Stored(data, ElementType::uint8, layout).view(), oracle::assign(data, centers));
    }
  }
}

TEST_P(Prepared, AFrameGetsTheLabelsOfEveryCenterTried) {
  Dice dice(1);
  Table frame{70'000, 3};
  // The faces of the cells are where pruning could go wrong.
  for (int i = 0; i < 3 * 70'000; ++i) {
    frame.values.push_back(
        static_cast<double>(32 * dice.between(0, 7) + dice.one_of<int64_t>({0, 31, dice.between(0, 31)})));
  }
  Assigner assigner(column({0}), {.execution = execution(2)});
  for (const Table& palette : {first_rows(frame, 81), first_rows(frame, 300), make_table(1, Pattern::lattice, 91, 3),
                               representable(make_table(1, Pattern::blobs, 256, 3), ElementType::uint8)}) {
    assigner.set_centers(Stored(palette, ElementType::uint8, Layout::dense).view());
    const Stored stored(frame, ElementType::uint8, static_cast<Layout>(palette.rows % kLayouts));
    expect_assigned(assigner, stored.view(), oracle::assign(frame, palette));
  }
}

TEST_P(Prepared, AnAggregatorGivesTheBitsOfOneCallForAnySplit) {
  Dice dice(1);
  for_problems(200, 1'000'000, [&](const Problem& p) {
    const auto [k, cols, values] = p.centers;
    std::vector<int32_t> labels(p.data.rows);
    for (int32_t& label : labels) label = static_cast<int32_t>(dice.between(0, k - 1));
    Aggregator first(k, cols, {execution(p.threads)}), second(k, cols, {execution()});
    const auto [least, most] = std::ranges::minmax(p.data.values);
    const double largest = std::max(-least, most);
    if (largest > 1e130) {
      EXPECT_THROW(first.add(p.stored.view(), labels), InvalidInput);
      return;
    }
    const std::vector<double>& weights = p.weights;
    for (int64_t end = p.data.rows; end > 0;) {
      const int64_t count = dice.between(1, end), begin = end -= count;
      (dice.between(0, 1) == 0 ? first : second)
          .add(some_rows(p.stored.view(), begin, count), {&labels[begin], count},
               weights.empty() ? VectorView() : VectorView(&weights[begin], count));
      if (dice.between(0, 3) == 0) totals_of(first, k, cols);
    }
    first.merge(second);
    expect_totals(first, aggregate(p.stored.view(), labels, k, {.weights = weights}));
  });
}

TEST_P(Prepared, AnAggregatorKeepsEveryDigitOfBatchesFarApart) {
  Aggregator aggregator(2, 1, {execution()});
  const std::vector<int32_t> label{1};
  aggregator.add(column({0x1p-1074}), label);
  aggregator.add(column({1e130}), label, std::vector{1e130});
  aggregator.add(Matrix<uint8_t>{1, 1, {200}}, label, std::vector{0.5});
  aggregator.add(Matrix<float>{1, 1, {-100}}, label);
  aggregator.add(column({-1e130}), label, std::vector{1e130});
  aggregator.merge(aggregator);
  expect_totals(aggregator, {column({0, 0x1p-1073}), {0, 4e130}, {0, 10}, {}, {}});
  aggregator.clear();
  expect_totals(aggregator, {column({0, 0}), {0, 0}, {0, 0}, {}, {}});
}

TEST_P(Prepared, AnAggregatorCarriesBeforeALimbOverflows) {
  // Each row adds nearly 2^43 to one limb.
  const double value = 1 + 0x1.ffp-2;
  const int32_t label = 0;
  constexpr int64_t kRows = 1 << 21;
  Aggregator aggregator(1, 1, {execution()});
  aggregator.add({&value, kRows, 1, 0}, {&label, kRows, 0});
  expect_totals(aggregator, {column({value * kRows}), {kRows}, {kRows}, {}, {}});
}

TEST_P(Prepared, AScannerGivesTheBitsOfThePlainCall) {
  Scanner scanner({execution(3)});
  for (const int64_t count : {1, 1024, 70'001, 0, 5}) {
    const std::vector<double> values = make_table(1, Pattern::heavy_tails, count, 1).values;
    std::vector<double> sums(count);
    scanner.run(values, sums);
    EXPECT_TRUE(same(sums, oracle::scan(values)));
  }
  std::vector<int64_t> ends(3);
  scanner.run(std::vector<uint8_t>{200, 100, 1}, ends);
  EXPECT_EQ(ends, (std::vector<int64_t>{200, 300, 301}));
}

TEST_P(Prepared, ASearcherMatchesTheOracle) {
  Dice dice(1);
  for_problems(120, 1'000'000, [&](const Problem& p) {
    const Metric metric = p.metric == Metric::l2 && dice.between(0, 3) == 0 ? Metric::dot : p.metric;
    const int64_t k = std::min(dice.one_of<int64_t>({1, 3, 70}), p.data.rows);
    // The index may be packed for another target, and is gone before the search.
    Searcher searcher(SearchIndex(p.stored.view(), {metric}), {k, execution(p.threads)});
    const NearestResult expected = oracle::nearest(p.data, p.centers, k, metric);
    std::vector<int64_t> indices(p.centers.rows * k), first(k);
    std::vector<double> distances(indices.size());
    searcher.run(p.centers, indices, distances);
    EXPECT_TRUE(same(indices, expected.indices.values));
    EXPECT_TRUE(same(distances, expected.distances.values));
    searcher.run(first_rows(p.centers, 1), first);
    EXPECT_TRUE(std::ranges::equal(first, std::span(indices).first(k)));
  });
}

TEST(PreparedErrors, NameTheFirstBadRowAndLeaveTheObjectAsItWas) {
  for (const int64_t cols : {2, 40}) {
    for (const int64_t k : {2, 100}) {
      const Table good = make_table(1, Pattern::noise, 30'000, cols), centers = first_rows(good, k);
      Table bad = good;
      bad(20'001, 1) = bad(29'000, 0) = NAN;
      const Execution execution{.threads = 3};
      std::vector<int32_t> labels(good.rows);
      std::vector<int64_t> indices(good.rows);

      Assigner assigner(centers, {.execution = execution});
      EXPECT_EQ(message_of([&] { assigner.run(bad, labels); }), "data: row 20001, column 1 is NaN");
      EXPECT_EQ(message_of([&] { assigner.set_centers(bad); }), "centers: row 20001, column 1 is NaN");
      assigner.run(good, labels);
      EXPECT_TRUE(same(labels, assign(good, centers).labels));

      Searcher searcher(SearchIndex(centers), {1, execution});
      EXPECT_EQ(message_of([&] { searcher.run(bad, indices); }), "queries: row 20001, column 1 is NaN");

      Aggregator aggregator(k, cols, {execution});
      aggregator.add(good, labels);
      const AggregateResult expected = aggregate(good, labels, k);
      EXPECT_EQ(message_of([&] { aggregator.add(bad, labels); }), "data: row 20001, column 1 is NaN");
      std::vector<double> weights(good.rows, 1);
      weights[25'000] = -1;
      EXPECT_EQ(message_of([&] { aggregator.add(good, labels, weights); }), "weights: row 25000 is -1, below 0");
      labels[29'999] = -1;
      EXPECT_TRUE(message_of([&] { aggregator.add(good, labels); }).starts_with("labels: row 29999 is -1, outside"));
      expect_totals(aggregator, expected);
    }
  }
}

TEST(PreparedErrors, NameWhatDoesNotFit) {
  const Table data = make_table(1, Pattern::noise, 5, 3);
  std::vector<int32_t> labels(5);
  std::vector<double> four(4);
  Assigner assigner(data);
  Aggregator aggregator(2, 3);
  EXPECT_EQ(message_of([&] { assigner.run(data, {}); }), "labels: there is room for 0 values, but the result has 5");
  EXPECT_EQ(message_of([&] { assigner.run(data, labels, four); }),
            "distances: there is room for 4 values, but the result has 5");
  EXPECT_EQ(message_of([&] { assigner.run(column({1}), labels); }),
            "data: there are 1 columns, but the centers have 3");
  EXPECT_EQ(message_of([&] { Assigner(data, {Metric::dot}); }), "metric is dot, but must be l2 or cosine");
  EXPECT_EQ(message_of([&] { aggregator.read(four); }), "sums: there is room for 4 values, but the result has 6");
  EXPECT_EQ(message_of([&] { aggregator.merge(Aggregator(3, 2)); }), "other: it has 3 by 2 sums, but this has 2 by 3");
  EXPECT_EQ(message_of([&] { aggregator.add(Table{1, 3, {0, 2e130, 0}}, {labels.data(), 1}); }),
            "data: row 0, column 1 is 2e+130, and an Aggregator takes none above 1e130 in magnitude");
  EXPECT_THROW(Aggregator(0, 3), InvalidInput);
  EXPECT_THROW(Aggregator(1 << 20, 1 << 20), InvalidInput);
  EXPECT_THROW(Searcher(SearchIndex(data), {6}), InvalidInput);
  const Matrix<int64_t> inexact{1, 3, {0, (int64_t{1} << 53) + 1, 0}};
  EXPECT_THROW(assigner.run(inexact, std::span(labels).first(1)), InvalidInput);

  assigner.run({}, {});
  aggregator.add({}, {});
  Assigner moved = std::move(assigner);
  moved.run(data, labels);
  EXPECT_EQ(labels, (std::vector<int32_t>{0, 1, 2, 3, 4}));
  EXPECT_THROW(assigner.run(data, labels), InvalidInput);  // NOLINT(bugprone-use-after-move)
}

TEST(PreparedExecution, KeepsToAMemoryLimit) {
  const Table centers = make_table(1, Pattern::noise, 1000, 128);
  std::vector<int32_t> labels(1000);
  int64_t limit = 1000, refusals = 0;
  for (;; ++refusals) {
    try {
      Assigner(centers, {.execution = {.memory = limit}}).run(centers, labels);
      break;
    } catch (const InvalidInput& error) {
      ASSERT_EQ(error.kind(), ErrorKind::memory_limit);
      ASSERT_GT(error.needed_bytes(), limit);
      limit = error.needed_bytes() + 20'000;
    }
  }
  EXPECT_GT(refusals, 2);
  EXPECT_LT(limit, 3 << 20);
  EXPECT_EQ(labels[999], 999);
}

TEST(PreparedExecution, CanBeCancelledFromWhicheverThreadCalls) {
  const Table data = make_table(1, Pattern::noise, 10, 3);
  std::vector<int32_t> labels(10);
  Assigner assigner(data, {.execution = {.progress = [](const Progress&) { return false; }}});
  std::this_thread::sleep_for(std::chrono::milliseconds(110));
  std::thread([&] { EXPECT_THROW(assigner.run(data, labels), Cancelled); }).join();
}

TEST(PreparedExecution, NeitherNeedsNorChangesTheCallersRounding) {
  const Table data = make_table(1, Pattern::noise, 20'000, 7), centers = first_rows(data, 30);
  const AssignResult expected = assign(data, centers);
  std::vector<int32_t> labels(data.rows);
  std::vector<double> distances(data.rows);
  std::fesetround(FE_DOWNWARD);
  {
    Assigner assigner(centers, {.execution = {.threads = 2}});
    EXPECT_EQ(std::fegetround(), FE_DOWNWARD);
    std::fesetround(FE_UPWARD);
    assigner.run(data, labels, distances);
  }
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(same(distances, expected.distances));
}

TEST(PreparedFork, AKernelWithThreadsWorksInTheChild) {
  if (NEARKIT_EMULATED) GTEST_SKIP() << "qemu-user aborts when the child of a process with threads starts its own";
  const Table data = make_table(1, Pattern::noise, 20'000, 7);
  std::optional<Assigner> assigner(std::in_place, first_rows(data, 30), AssignerOptions{.execution = {.threads = 2}});
  std::vector<int32_t> labels(data.rows), again(data.rows);
  assigner->run(data, labels);
  for (const bool runs : {true, false}) {
    EXPECT_TRUE(in_child([&] {
      if (runs) assigner->run(data, again);
      assigner.reset();
      return !runs || again == labels ? 1 : 0;
    }));
  }
}

}  // namespace
}  // namespace nearkit::test
