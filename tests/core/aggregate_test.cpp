#include <cmath>
#include <limits>

#include "fixture.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(Aggregate);

/// The oracle's sums have 113 bits, so one that close to the midpoint of two float64 values may go to either.
testing::AssertionResult are_roundings(const std::vector<double>& actual, const std::vector<oracle::Quad>& exact) {
  if (actual.size() != exact.size()) return testing::AssertionFailure() << actual.size() << " elements";
  for (size_t i = 0; i < actual.size(); ++i) {
    const oracle::Quad doubt = exact[i] * 0x1p-110;
    if (actual[i] == static_cast<double>(exact[i] - doubt) || actual[i] == static_cast<double>(exact[i] + doubt)) {
      continue;
    }
    return testing::AssertionFailure() << "element " << i << " is " << actual[i] << " in place of "
                                       << static_cast<double>(exact[i]);
  }
  return testing::AssertionSuccess();
}

void expect_sums(const AggregateResult& actual, const oracle::Sums& expected) {
  EXPECT_TRUE(are_roundings(actual.sums.values, expected.sums));
  EXPECT_TRUE(are_roundings(actual.weights, expected.weights));
  EXPECT_TRUE(same(actual.counts, expected.counts));
}

std::vector<int32_t> random_labels(Dice& dice, int64_t rows, int64_t k) {
  std::vector<int32_t> labels(rows);
  for (int32_t& label : labels) label = static_cast<int32_t>(dice.between(0, k - 1));
  return labels;
}

TEST_P(Aggregate, MatchesTheOracle) {
  Dice dice(1);
  for_problems(250, 3'000'000, [&](const Problem& p) {
    const int64_t k = p.centers.rows;
    const std::vector<int32_t> labels = random_labels(dice, p.data.rows, k);
    const AggregateResult actual =
        aggregate(p.stored.view(), labels, k, {.weights = p.weights, .execution = execution(p.threads)});
    EXPECT_EQ(actual.target, GetParam());
    EXPECT_EQ(actual.sums.rows, k);
    expect_sums(actual, oracle::aggregate(p.data, labels, k, p.weights));
  });
}

TEST_P(Aggregate, ThreadsShareFewLabelsAndSplitMany) {
  Dice dice(1);
  const Table data = make_table(dice, Pattern::heavy_tails, scaled(40'000), 5);
  const std::vector<double> weights = make_weights(dice, data.rows);
  for (const int64_t k : {3, 9001}) {
    const std::vector<int32_t> labels = random_labels(dice, data.rows, k);
    const oracle::Sums expected = oracle::aggregate(data, labels, k, weights);
    for (const int threads : {1, 2, 5}) {
      expect_sums(aggregate(data, labels, k, {.weights = weights, .execution = execution(threads)}), expected);
    }
  }
}

TEST_P(Aggregate, TakesLabelsAndWeightsOfAnyTypeAndLayout) {
  Dice dice(1);
  const Table data = make_table(dice, Pattern::noise, 2100, 3);
  const std::vector<int32_t> labels = random_labels(dice, data.rows, 100);
  for (int i = 0; i < kElementTypes * kLayouts; ++i) {
    SCOPED_TRACE(i);
    const auto type = static_cast<ElementType>(i / kLayouts);
    const auto layout = static_cast<Layout>(i % kLayouts);
    const Table weights = representable(make_table(dice, Pattern::blobs, data.rows, 1), type);
    const Stored stored_labels(column({labels.begin(), labels.end()}), std::min(type, ElementType::uint64), layout);
    const Stored stored_weights(weights, type, layout);
    expect_sums(
        aggregate(data, stored_labels.column(), 100, {.weights = stored_weights.column(), .execution = execution()}),
        oracle::aggregate(data, labels, 100, weights.values));
  }
}

TEST_P(Aggregate, ReadsEveryFloat16) {
  std::vector<Float16> bits;
  std::vector<int32_t> labels;
  std::vector<double> expected;
  for (int i = 0; i < 0x10000; ++i) {
    const int exponent = i >> 10 & 31, mantissa = i & 1023;
    if (exponent == 31) continue;
    const double magnitude = exponent == 0 ? std::ldexp(mantissa, -24) : std::ldexp(1024 + mantissa, exponent - 25);
    labels.push_back(static_cast<int32_t>(bits.size()));
    bits.push_back({static_cast<uint16_t>(i)});
    expected.push_back(i < 0x8000 ? magnitude : -magnitude);
  }
  const int64_t rows = std::ssize(bits);
  EXPECT_TRUE(same(aggregate({bits.data(), rows, 1}, labels, rows, {.execution = execution()}).sums.values, expected));
}

TEST_P(Aggregate, HugeValuesCostTheOthersNothing) {
  const double most = std::numeric_limits<double>::max();
  const std::vector<int32_t> labels{0, 0, 0, 1, 2, 2, 2};
  const Table data = column({1e300, 0.1, -1e300, 1e-200, most, most, -most});
  const AggregateResult result = aggregate(data, labels, 4, {.execution = execution()});
  EXPECT_TRUE(same(result.sums.values, {0.1, 1e-200, most, 0}));
  EXPECT_TRUE(same(result.weights, {3, 1, 3, 0}));
}

/// One sum, from both aggregate() and an Aggregator.
void expect_sum(const std::vector<double>& values, const std::vector<double>& weights, double expected,
                const Execution& execution) {
  const std::vector<int32_t> labels(values.size());
  EXPECT_EQ(aggregate(column(values), labels, 1, {weights, execution}).sums(0, 0), expected);
  Aggregator aggregator(1, 1, {execution});
  aggregator.add(column(values), labels, weights);
  double sum = NAN;
  aggregator.read({&sum, 1});
  EXPECT_EQ(sum, expected);
}

TEST_P(Aggregate, RoundsOnce) {
  for (const double sign : {1, -1}) {
    for (const double crumb : {0x1p-100, 0x1p-110, 0x1p-700}) {
      expect_sum({sign, sign * 0x1p-53, sign * crumb}, {}, sign * (1 + 0x1p-52), execution());
      expect_sum({sign, sign * 0x3p-53, -sign * crumb}, {}, sign * (1 + 0x1p-52), execution());
      expect_sum({sign, sign * 0x1p-53, -sign * crumb}, {}, sign, execution());
      expect_sum({1e100, sign, sign, -1e100, sign}, {1, 1, 0x1p-53, 1, crumb}, sign * (1 + 0x1p-52), execution());
    }
    expect_sum({sign, sign * 0x3p-53}, {}, sign * (1 + 0x1p-51), execution());
  }
  const std::vector<double> weights{1, 0x1p-53, 0x1p-110};
  EXPECT_EQ(aggregate(column({0, 0, 0}), std::vector{0, 0, 0}, 1, {weights, execution()}).weights[0], 1 + 0x1p-52);
}

TEST_P(Aggregate, RoundsSubnormalSumsOnce) {
  expect_sum({7.8e-310}, {0.3}, 7.8e-310 * 0.3, execution());
  expect_sum({0x1p-1074, 0x1p-1074}, {0.5, 0x1p-60}, 0x1p-1074, execution());
  expect_sum({0x1p-1074, -0x1p-1074}, {1.5, 0x1p-60}, 0x1p-1074, execution());
  expect_sum({0x1p-1074}, {0x1p-1074}, 0, execution());
  Dice dice(1);
  for (int64_t i = 0; i < scaled(300); ++i) {
    const auto any = [&](int least, int most) {
      return std::ldexp(dice.between(1, int64_t{1} << 53), static_cast<int>(dice.between(least, most)));
    };
    const double value = (i % 2 == 0 ? 1 : -1) * any(-1120, -1000), weight = any(-110, -40);
    expect_sum({value}, {weight}, value * weight, execution());
  }
}

TEST_P(Aggregate, WeightsTimesValuesDoNotUnderflow) {
  const std::vector<int32_t> labels{0, 1};
  const std::vector<double> weights{1e200, 1e-50};
  const Table data = column({1e-320, 1e-100});
  expect_sums(aggregate(data, labels, 2, {.weights = weights, .execution = execution()}),
              oracle::aggregate(data, labels, 2, weights));
}

}  // namespace
}  // namespace nearkit::test
