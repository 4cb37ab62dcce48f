#include <cmath>
#include <numeric>

#include "fixture.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(Scan);

template <class T>
std::vector<T> scan(const VectorView& values, const Execution& execution) {
  std::vector<T> sums(values.size());
  EXPECT_EQ(inclusive_scan(values, std::span(sums), {execution}).target, execution.target);
  return sums;
}

/// Around the edges of a segment, a block and a thread's task.
int64_t choose_size(Dice& dice) { return dice.one_of({2, 32, 1024, 2048, 16384, 33792}) + dice.between(-1, 1); }

TEST_P(Scan, FloatsAddInTheDocumentedOrder) {
  for (int seed = 0; seed < scaled(144); ++seed) {
    Dice dice(seed);
    const auto type = static_cast<ElementType>(seed % kElementTypes);
    const int64_t size = choose_size(dice);
    const auto pattern = static_cast<Pattern>(dice.between(0, kPatterns - 1));
    const Table values = representable(make_table(dice, pattern, size, 1), type);
    const Stored stored(values, type, static_cast<Layout>(seed / kElementTypes % kLayouts));
    ASSERT_TRUE(same(scan<double>(stored.column(), execution(1 + seed % 5)), oracle::scan(values.values))) << seed;
  }
}

TEST_P(Scan, IntegersAddExactly) {
  for (int seed = 0; seed < scaled(96); ++seed) {
    Dice dice(seed);
    const auto type = static_cast<ElementType>(seed % 8);
    Table values = make_table(dice, Pattern::noise, choose_size(dice), 1);
    const double scale = dice.one_of({1.0, 1e3, 1e12});
    for (double& value : values.values) value *= scale;
    values = representable(values, type);
    std::vector<int64_t> expected(values.values.begin(), values.values.end());
    std::partial_sum(expected.begin(), expected.end(), expected.begin());
    const Stored stored(values, type, static_cast<Layout>(seed / 8 % kLayouts));
    ASSERT_TRUE(same(scan<int64_t>(stored.column(), execution(1 + seed % 5)), expected)) << seed;
  }
}

TEST_P(Scan, ALongInputGivesTheSameBitsForAnyThreads) {
  const Table values = make_table(1, Pattern::heavy_tails, 600'001, 1);
  const std::vector<double> expected = oracle::scan(values.values);
  for (const int threads : {1, 2, 3}) EXPECT_TRUE(same(scan<double>(values.values, execution(threads)), expected));
}

TEST_P(Scan, ReachesBothEndsOfInt64) {
  const std::vector<int64_t> values{INT64_MAX, INT64_MIN, INT64_MIN + 1, INT64_MAX, 2};
  EXPECT_TRUE(same(scan<int64_t>(values, execution()), {INT64_MAX, -1, INT64_MIN, -1, 1}));
}

TEST_P(Scan, TakesNoValues) { EXPECT_TRUE(scan<double>(std::vector<float>(), execution()).empty()); }

TEST_P(Scan, NamesTheFirstOverflowEvenIfTheSumComesBack) {
  for (const int64_t sign : {1, -1}) {
    for (const int64_t row : {1, 1024, 40'000}) {
      std::vector<int64_t> values(70'000);
      values[0] = sign * INT64_MAX;
      values[row] = values[69'000] = 2 * sign;
      values[row + 1] = -2 * sign;
      EXPECT_EQ(message_of([&] { scan<int64_t>(values, execution(3)); }),
                "values: the sum overflows int64 at row " + std::to_string(row));
    }
  }
}

TEST_P(Scan, RefusesBadValues) {
  const auto as_floats = [](const VectorView& values) {
    return message_of([&] { scan<double>(values, execution()); });
  };
  const auto as_ints = [](const VectorView& values) { return message_of([&] { scan<int64_t>(values, execution()); }); };
  EXPECT_EQ(as_floats(std::vector<float>{0, NAN, 1}), "values: row 1 is NaN");
  EXPECT_EQ(as_floats(std::vector<double>{0, 1, -INFINITY}), "values: row 2 is infinite");
  EXPECT_EQ(as_floats(std::vector{1e308, 1e308}), "values: the sum overflows float64 at row 1");
  EXPECT_EQ(as_floats(std::vector<int64_t>{0, INT64_MAX}),
            "values: row 1 is 9223372036854775807, which float64 cannot hold exactly");
  EXPECT_EQ(as_ints(std::vector<uint64_t>{0, UINT64_MAX}),
            "values: row 1 is 18446744073709551615, which overflows int64");
  EXPECT_EQ(as_ints(std::vector{1.0}), "values: floating-point values need float64 sums, not int64");
}

TEST_P(Scan, RefusesABadOutput) {
  std::vector<double> memory(8);
  const auto refusal = [&](const VectorView& values, size_t first, size_t count) {
    return message_of([&] { inclusive_scan(values, std::span(memory).subspan(first, count), {execution()}); });
  };
  EXPECT_EQ(refusal({memory.data(), 4}, 4, 3), "sums: there is room for 3 sums of 4 values");
  EXPECT_EQ(refusal({memory.data(), 4}, 3, 4), "sums: the output overlaps the values");
  EXPECT_EQ(refusal({&memory[6], 4, -1}, 0, 4), "sums: the output overlaps the values");
  EXPECT_NO_THROW(inclusive_scan({memory.data(), 4}, std::span(memory).last(4), {execution()}));
}

}  // namespace
}  // namespace nearkit::test
