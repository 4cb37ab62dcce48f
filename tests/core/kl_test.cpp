#include <cmath>
#include <numeric>
#include <thread>

#include "fixture.h"
#include "kl_oracle.h"

namespace nearkit::test {
namespace {

using enum ElementType;
using enum KLDirection;
using enum KLReduction;

class Kl : public OnTarget {
 protected:
  static KLResult kl(const ArrayView& logp, const ArrayView& reference, KLOptions options = {}) {
    options.execution.target = GetParam();
    return kl_divergence(logp, reference, options);
  }

  static std::string refusal(const ArrayView& logp, const ArrayView& reference, const KLOptions& options = {}) {
    return message_of([&] { kl(logp, reference, options); });
  }

  /// Stores the pair in these types, and compares every row with the oracle.
  static void expect_in_bounds(std::array<Table, 2> pair, std::array<ElementType, 2> types, KLOptions options,
                               std::array<Layout, 2> layouts = {}) {
    for (int i = 0; i < 2; ++i) pair[i] = rounded(pair[i], types[i]);
    options.reduction = none;
    const KLResult found =
        kl(stored(pair[0], types[0], layouts[0]).view(), stored(pair[1], types[1], layouts[1]).view(), options);
    const oracle::Divergences expected = oracle::kl(pair[0], pair[1], options);
    ASSERT_EQ(found.rows.size(), expected.rows.size());
    for (size_t row = 0; row < found.rows.size(); ++row) {
      if (std::isinf(expected.rows[row])) {
        ASSERT_EQ(found.rows[row], HUGE_VAL) << "row " << row;
      } else {
        ASSERT_NEAR(found.rows[row], expected.rows[row], expected.bounds[row]) << "row " << row;
      }
    }
    EXPECT_EQ(found.min, std::ranges::min(found.rows));
    EXPECT_EQ(found.max, std::ranges::max(found.rows));
  }

  /// In float16, -2^16 has the bits of -infinity.
  static Stored stored(Table table, ElementType type, Layout layout) {
    if (type == float16) std::ranges::replace(table.values, -HUGE_VAL, -65536.0);
    return {table, type, layout};
  }

  static Table rounded(const Table& table, ElementType type) {
    Table result = representable(table, type);
    for (size_t i = 0; i < table.values.size(); ++i) {
      if (std::isinf(table.values[i])) result.values[i] = table.values[i];
    }
    return result;
  }
};
INSTANTIATE_TEST_SUITE_P(, Kl, testing::ValuesIn(target_names(std::nullopt)), name_of_case);

std::vector<float> logs(std::vector<float> values) {
  for (float& value : values) value = std::log(value);
  return values;
}

/// Bits 0 and 1 pick the direction, bit 2 a clip and bit 3 logits.
KLOptions options_of(int64_t bits) {
  return {.direction = (bits & 1) != 0 ? reverse : forward,
          .symmetric = (bits & 2) != 0,
          .clip = (bits & 4) != 0 ? 1.5 : HUGE_VAL,
          .logits = (bits & 8) != 0};
}

TEST_P(Kl, WarnsOfRowsThatAreNoLogProbabilities) {
  const auto warning = [](const KLResult& result) { return result.warnings.empty() ? "" : result.warnings[0]; };
  const std::vector<double> low{-1, -1}, high{0, 0}, shares{.4, .6}, one{-1};
  EXPECT_TRUE(warning(kl(low, high)).starts_with("a row is well below 0"));
  EXPECT_TRUE(warning(kl(shares, low)).starts_with("some values are above 0"));
  EXPECT_TRUE(warning(kl(low, shares, {.clip = 1})).starts_with("some values are above 0"));
  EXPECT_TRUE(warning(kl(one, one)).starts_with("logp: each row has a single value"));
  EXPECT_EQ(warning(kl(shares, low, {.logits = true})), "");

  std::vector<double> wide(1000, 1e-4);
  wide.back() = 0.9;
  EXPECT_TRUE(warning(kl(wide, wide)).starts_with("some values are above 0"));
}

TEST_P(Kl, WarnsOfLogitsThatAreAllNegative) {
  const auto warns = [](const KLResult& result) {
    return result.warnings.size() == 1 && result.warnings[0].starts_with("a row does not add up to 1");
  };
  const std::vector<double> p{-3, -4, -5}, q{-5, -4, -3};
  EXPECT_TRUE(warns(kl(p, q)));
  EXPECT_TRUE(warns(kl(logs({.5F, .25F, .25F}), q, {.clip = 5})));

  // Rows of several pieces, of which the first is padding.
  constexpr int64_t kCols = 70'000;
  std::vector<float> values(2 * kCols, -std::log(float{kCols}));
  std::fill_n(values.begin(), kCols, 7);
  const std::vector<uint8_t> mask{0, 1};
  const ArrayView rows(values.data(), {2, kCols});
  EXPECT_TRUE(kl(rows, rows, {.mask = mask}).warnings.empty());
  values.back() = -1;
  EXPECT_TRUE(warns(kl(rows, rows, {.mask = mask})));
}

TEST_P(Kl, KnownValues) {
  const std::vector p = logs({.4F, .3F, .3F}), q = logs({.25F, .25F, .5F});
  EXPECT_NEAR(kl(p, q).value, 0.0894502, 2e-7);
  EXPECT_NEAR(kl(p, q, {.direction = reverse}).value, 0.0923315, 2e-7);
  const KLResult both = kl(p, q, {.direction = reverse, .symmetric = true});
  EXPECT_NEAR(both.value, 0.0908909, 2e-7);
  EXPECT_TRUE(both.symmetric && both.direction == reverse && both.rows.empty() && both.warnings.empty());
  EXPECT_EQ(both.target, GetParam());

  const std::vector a = logs({.5F, .5F, 0, .5F, .5F, 0}), b = logs({.25F, .75F, 0, .25F, .75F, 0});
  EXPECT_NEAR(kl({a.data(), {3}}, {b.data(), {3}}).value, 0.143841, 2e-7);
  EXPECT_NEAR(kl({a.data(), {2, 3}}, {b.data(), {2, 3}}).value, 0.143841, 2e-7);
  EXPECT_NEAR(kl({a.data(), {2, 3}}, {b.data(), {2, 3}}, {.reduction = sum}).value, 0.287682, 4e-7);

  const KLResult infinite = kl(logs({.5F, .5F}), logs({1, 0}));
  EXPECT_EQ(infinite.value, HUGE_VAL);
  EXPECT_EQ(infinite.warnings.size(), 1U);
  EXPECT_NEAR(kl(logs({.5F, .5F}), logs({1, 0}), {.clip = 100}).value, 49.653426, 2e-5);
  EXPECT_EQ(kl(std::vector{0.0F, -1e30F}, logs({1, 0})).value, HUGE_VAL) << "a probability that underflows is not 0";
  EXPECT_NEAR(kl(std::vector{-800.0}, std::vector{-1e308}).value * 1e40, 3.6678745841776, 1e-11);
  EXPECT_NEAR(kl(std::vector{-1.0}, std::vector{-1 - 0x1p-40}).value * 0x1p40, std::exp(-1.0), 1e-13);
}

TEST_P(Kl, IdenticalRowsGiveExactlyZero) {
  Dice dice(1);
  for (int i = 0; i < 32; ++i) {
    const ElementType type = i < 16 ? float32 : float64;
    const Table table = make_kl_pair(dice, KlPattern::absent, i % 3 == 0 ? 1 : 20, i % 3 == 0 ? 40000 : i)[0];
    if (table.values.empty()) continue;
    const Stored both(rounded(table, type), type, Layout::dense);
    const KLResult found = kl(both.view(), both.view(), options_of(i));
    EXPECT_TRUE(found.min == 0 && found.max == 0 && !std::signbit(found.value)) << i << ": " << found.value;
  }
}

TEST_P(Kl, EveryTypeLayoutAndOptionIsWithinTheBound) {
  for (int seed = 0; seed < scaled(640) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const int64_t cols = dice.one_of({2, 3, 5, 16, 31, 33, 64, 128, 257, 1000}) + dice.between(-1, 1);
    const auto pair =
        make_kl_pair(dice, static_cast<KlPattern>(seed % kKlPatterns), dice.between(1, 2 + 2000 / cols), cols);
    const auto type = [&] { return dice.one_of({float16, bfloat16, float32, float32, float64}); };
    const auto layout = [&] {
      return static_cast<Layout>(std::max<int64_t>(0, dice.between(-kLayouts, kLayouts - 1)));
    };
    const ElementType first = type();
    expect_in_bounds(pair, {first, seed % 3 == 0 ? type() : first}, options_of(dice.between(0, 15)),
                     {layout(), layout()});
  }
}

TEST_P(Kl, TheLongestRowsAreWithinTheBound) {
  Dice dice(2);
  for (int pattern = 0; pattern < kKlPatterns; ++pattern) {
    SCOPED_TRACE(pattern);
    const auto pair = make_kl_pair(dice, static_cast<KlPattern>(pattern), 1, pattern % 2 == 0 ? 262144 : 65537);
    expect_in_bounds(pair, {float32, float32}, {});
    expect_in_bounds(pair, {float32, float32}, options_of(8 + pattern));
  }
}

/// With equal terms no error averages out, and the rows sweep the exponential's whole range.
TEST_P(Kl, EqualTermsOfEverySizeAreWithinTheBound) {
  const int64_t rows = scaled(2000), cols = 257;
  std::array<Table, 2> pair{Table{rows, cols}, Table{rows, cols}};
  for (int64_t row = 0; row < rows; ++row) {
    const double x = -180 + 178 * static_cast<double>(row) / static_cast<double>(rows);
    pair[0].values.insert(pair[0].values.end(), cols, x);
    pair[1].values.insert(pair[1].values.end(), cols, x < -65 ? -std::min(3.4e38, std::exp(-x)) : x - 1 / 3.0);
  }
  expect_in_bounds(pair, {float32, float32}, {});
}

/// The divergence is of the second order in the change, and float32 log-softmax would lose all of it.
TEST_P(Kl, NearlyIdenticalLogitsKeepTheirDigits) {
  Dice dice(3);
  for (const int64_t cols : {5, 1000, 50257}) {
    for (const double offset : {0.0, 30.0, -1000.0}) {
      auto pair = make_kl_pair(dice, KlPattern::close, 1 + 5000 / cols, cols);
      for (double& value : pair[0].values) value += offset;
      for (const int bits : {8, 9, 10}) expect_in_bounds(pair, {float32, float32}, options_of(bits));
    }
  }
  std::array<Table, 2> pair = make_kl_pair(dice, KlPattern::unrelated, 1, 32000);
  for (int64_t col = 0; col < 32000; ++col) pair[1](0, col) = pair[0](0, col) + 1e-3 * dice.noise();
  for (Table& table : pair) table = rounded(table, float32);
  const double expected = oracle::kl(pair[0], pair[1], {.logits = true}).rows[0];
  const Stored x(pair[0], float32, Layout::dense), y(pair[1], float32, Layout::dense);
  EXPECT_NEAR(kl(x.view(), y.view(), {.logits = true}).value, expected, expected / 100);
}

/// Nothing cancels under a clip that is smaller than the differences, and a row's pieces each have their own top.
TEST_P(Kl, ClippedAndDriftingLogitsAreWithinTheBound) {
  Dice dice(8);
  auto pair = make_kl_pair(dice, KlPattern::close, 1, 70000);
  for (Table& table : pair) {
    for (int64_t col = 0; col < table.cols; ++col) table(0, col) += 1e-4 * static_cast<double>(col);
  }
  for (const double clip : {1e-7, 1e-3, HUGE_VAL}) {
    expect_in_bounds(pair, {float32, float32}, {.symmetric = true, .clip = clip, .logits = true});
  }
}

TEST_P(Kl, GradientsMatchFiniteDifferences) {
  for (int seed = 0; seed < 64 && !HasFailure(); ++seed) {
    Dice dice(seed);
    const ElementType type = dice.one_of({bfloat16, float32, float32, float64});
    KLOptions options = options_of(seed);
    const KlPattern pattern =
        dice.one_of({KlPattern::unrelated, (seed & 4) != 0 ? KlPattern::one_sided : KlPattern::absent});
    auto [x, y] = make_kl_pair(dice, pattern, 9, dice.one_of({3, 16, 37}));
    // Off the grid of bfloat16, so that no difference sits on the clip's corner.
    options.clip += 1e-4;
    x = rounded(x, type), y = rounded(y, type);
    const std::vector<uint8_t> mask{1, 1, 0, 1, 1, 1, 0, 1, 1};
    std::vector<float> singles(x.values.size(), NAN);
    std::vector<double> doubles(x.values.size(), NAN);
    options.reduction = dice.one_of({mean, sum, none});
    options.mask = mask;
    const bool single = dice.between(0, 1) == 0;
    single ? options.gradient = singles : options.gradient = doubles;
    kl(Stored(x, type, dice.one_of({Layout::dense, Layout::padded})).view(), Stored(y, type, Layout::dense).view(),
       options);
    const std::vector<double> slopes = oracle::kl_slopes(x, y, options);
    for (size_t i = 0; i < slopes.size(); ++i) {
      const double expected = mask[i / x.cols] * slopes[i] / (options.reduction == mean ? 7 : 1);
      const double error = (type == float64 && !single ? 2e-8 : 5e-6) * (1 + std::abs(expected));
      ASSERT_NEAR(single ? singles[i] : doubles[i], expected, error) << "seed " << seed << ", value " << i;
    }
  }
}

TEST_P(Kl, TheGradientOfALongRowPredictsItsChange) {
  Dice dice(4);
  const auto [x, y] = make_kl_pair(dice, KlPattern::unrelated, 1, 70001);
  for (const int bits : {0, 2, 8, 9, 14}) {
    std::vector<double> gradient(x.values.size());
    KLOptions options = options_of(bits);
    options.gradient = gradient;
    kl(Stored(rounded(x, float32), float32, Layout::dense).view(),
       Stored(rounded(y, float32), float32, Layout::dense).view(), options);
    Table above = x, below = x;
    double predicted = 0;
    for (size_t i = 0; i < gradient.size(); ++i) {
      const double step = std::copysign(1e-7, gradient[i]);
      above.values[i] += step, below.values[i] -= step, predicted += 2 * step * gradient[i];
    }
    EXPECT_NEAR(oracle::kl(above, y, options).rows[0] - oracle::kl(below, y, options).rows[0], predicted,
                predicted * 1e-3)
        << bits;
  }
}

TEST_P(Kl, TheBitsDependOnNeitherThreadsNorTheFormOfTheReference) {
  Dice dice(5);
  for (const auto& [rows, cols] : {std::pair{1, 100000}, {9, 33000}, {30000, 3}}) {
    const auto pair = make_kl_pair(dice, KlPattern::absent, rows, cols);
    const Stored x(rounded(pair[0], float32), float32, Layout::dense),
        y(rounded(pair[1], bfloat16), bfloat16, Layout::dense);
    for (const int bits : {0, 10}) {
      std::vector<float> first(pair[0].values.size()), again = first;
      KLOptions options = options_of(bits);
      options.reduction = none, options.gradient = first, options.execution = execution(1);
      const KLResult expected = kl_divergence(x.view(), y.view(), options);
      options.gradient = again, options.execution = execution(3);
      const KLResult found = kl_divergence(x.view(), {{"old", x.view()}, {"ref", y.view()}}, "ref", options);
      EXPECT_EQ(found.value, expected.value);
      EXPECT_TRUE(found.rows == expected.rows && again == first);
    }
  }
}

TEST_P(Kl, ACallbackSuppliesBlocksInOrder) {
  Dice dice(6);
  const auto pair = make_kl_pair(dice, KlPattern::unrelated, 1, 40000);
  // Rows that overlap in memory make a large input of a small array.
  const std::vector<float> x(pair[0].values.begin(), pair[0].values.end()),
      y(pair[1].values.begin(), pair[1].values.end());
  const auto rows_of = [](const std::vector<float>& values, int64_t first, int64_t count) {
    return MatrixView(&values[first], count, 20000, 1);
  };
  int64_t next = 0, calls = 0;
  const auto supply = [&, caller = std::this_thread::get_id()](int64_t first, int64_t count) {
    EXPECT_TRUE(first == next && caller == std::this_thread::get_id());
    next += count, ++calls;
    return rows_of(y, first, count);
  };
  const KLOptions options{.reduction = none, .execution = execution(2)};
  const KLResult found = kl_divergence(rows_of(x, 0, 300), supply, options);
  const KLResult expected = kl_divergence(rows_of(x, 0, 300), rows_of(y, 0, 300), options);
  EXPECT_TRUE(next == 300 && calls == 2 && found.value == expected.value && found.rows == expected.rows);
  EXPECT_EQ(message_of([&] { kl_divergence(rows_of(x, 0, 3), [&](int64_t, int64_t) { return rows_of(y, 0, 2); }); }),
            "reference: the block from row 0 has the shape (2, 20000), but (3, 20000) was asked for");
}

template <class Block>
constexpr bool kCanSupply = requires(ArrayView x, Block (*supply)(int64_t, int64_t)) { kl_divergence(x, supply); };
static_assert(kCanSupply<MatrixView> && kCanSupply<const Matrix<float>&> && !kCanSupply<Matrix<float>>);

TEST_P(Kl, SlicesOfAnyRankAndTheirMasks) {
  Dice dice(7);
  auto [x, y] = make_kl_pair(dice, KlPattern::unrelated, 2 * 3 * 4, 20);
  const std::vector<double> all = kl(x, y, {.reduction = none}).rows;
  // x[:, ::-1, :-1], whose rows are not evenly spaced, with padding that holds NaN.
  const auto slice = [](const Table& table) {
    return ArrayView(&table(8, 0), float64, {2, 3, 3, 20}, {1920, -640, 160, 8});
  };
  std::vector<int64_t> mask(18, 1);
  std::vector<double> expected;
  expected.reserve(18);
  for (int i = 0; i < 18; ++i) expected.push_back(all[i / 9 * 12 + 8 - i / 3 % 3 * 4 + i % 3]);
  x(17, 5) = NAN;
  EXPECT_EQ(refusal(slice(x), slice(y)), "logp: row 13 at (1, 1, 1), column 5 is NaN");
  mask[13] = 0, expected[13] = 0;
  const KLResult found = kl(slice(x), slice(y), {.reduction = none, .mask = {mask.data(), {2, 3, 3}}});
  EXPECT_TRUE(same(found.rows, expected));
  EXPECT_DOUBLE_EQ(found.value, std::accumulate(expected.begin(), expected.end(), 0.0) / 17);
  EXPECT_EQ(found.min, sorted(expected)[1]);

  // Whole tiles of padding.
  const std::vector<float> p(3 * 40000, -11), q(3 * 40000, -12);
  std::vector<float> gradient(p.size(), NAN);
  const KLResult middle = kl({p.data(), {3, 40000}}, {q.data(), {3, 40000}},
                             {.mask = std::array{false, true, false}, .gradient = gradient});
  EXPECT_NEAR(middle.value, 40000 * std::exp(-11), 1e-6);
  EXPECT_EQ(std::ranges::count(gradient, 0.0F), 80000);
}

TEST_P(Kl, NanAndPlusInfinityAreFoundEverywhere) {
  for (int seed = 0; seed < scaled(400); ++seed) {
    Dice dice(seed);
    const int64_t cols = seed % 50 == 0 ? 40000 : dice.one_of({3, 7, 16, 150}), rows = cols > 150 ? 2 : 11;
    const int64_t row = dice.between(0, rows - 1), col = dice.between(0, cols - 1), which = dice.between(0, 1);
    std::array<Matrix<float>, 2> pair;
    pair.fill({rows, cols, std::vector<float>(rows * cols, -12)});
    const float bad = dice.one_of({NAN, -NAN, INFINITY});
    pair[which](row, col) = bad;
    pair[1 - which](row, col) = dice.one_of({-INFINITY, -1.0F});
    ASSERT_EQ(refusal(pair[0], pair[1], options_of(dice.between(0, 15))),
              std::string(which == 0 ? "logp" : "reference") + ": row " + std::to_string(row) + ", column " +
                  std::to_string(col) + " is " + (std::isnan(bad) ? "NaN" : "+infinity"));
  }
  const auto expect_found = [](auto good, auto bad, const std::string& cause) {
    for (const int col : {0, 69}) {
      std::vector clean(70, good), spoiled = clean;
      spoiled[col] = bad;
      EXPECT_EQ(refusal(clean, spoiled, {.clip = 1}), "reference: row 0, column " + std::to_string(col) + cause);
      EXPECT_EQ(refusal(spoiled, clean, {.clip = 1}), "logp: row 0, column " + std::to_string(col) + cause);
    }
  };
  expect_found(Float16{0xbc00}, Float16{0x7c00}, " is +infinity");
  expect_found(Float16{0xbc00}, Float16{0xfe00}, " is NaN");
  expect_found(BFloat16{0xbf80}, BFloat16{0x7f80}, " is +infinity");
  expect_found(BFloat16{0xbf80}, BFloat16{0xffc0}, " is NaN");
  expect_found(-1.0, HUGE_VAL, " is +infinity");
  expect_found(-1.0, double{NAN}, " is NaN");
}

TEST_P(Kl, BadInputIsNamed) {
  std::vector<float> v(12, -1), room(5);
  const ArrayView x(v.data(), {2, 2, 3});
  EXPECT_EQ(refusal(x, {v.data(), {4, 3}}), "reference: has the shape (4, 3), but logp has (2, 2, 3)");
  EXPECT_EQ(refusal(x, {}), "reference: is missing");
  EXPECT_EQ(refusal({v.data(), {0, 3}}, {v.data(), {0, 3}}), "logp: is empty: its shape is (0, 3)");
  EXPECT_EQ(refusal(std::vector{1, 2}, x), "logp: holds integers, but must be float16, bfloat16, float32 or float64");
  EXPECT_EQ(message_of([&] { kl_divergence(x, {{"a", x}, {"b", x}}, "c"); }),
            "batch: has no field 'c'; it has 'a', 'b'");
  EXPECT_EQ(message_of([&] { kl_divergence(x, std::function<ArrayView(int64_t, int64_t)>()); }),
            "reference: is missing");
  EXPECT_EQ(refusal(x, x, {.clip = 0}), "clip is 0, but must be above 0");
  EXPECT_EQ(refusal(x, x, {.mask = std::vector{1, 1, 1}}), "mask: has the shape (3), but the rows have (2, 2)");
  EXPECT_EQ(refusal(x, x, {.mask = std::vector{1.0, 0.0, 0.5, 1.0}}),
            "mask: row 2 at (1, 0) is 0.5, but must be 0 or 1");
  EXPECT_EQ(refusal(x, x, {.mask = std::vector{0, 0, 0, 0}}), "mask: leaves none of the 4 rows, so the batch is empty");
  EXPECT_EQ(refusal(x, x, {.gradient = room}), "gradient: has room for 5 values, but logp has 12");
  EXPECT_EQ(refusal(x, x, {.gradient = v}), "gradient: overlaps logp");
  EXPECT_EQ(refusal(logs({1, 1}), logs({0, 0}), {.clip = 1, .logits = true}),
            "reference: row 0 is -infinity throughout, so it has no softmax");
  EXPECT_EQ(refusal(std::vector{2000.0F}, std::vector{2001.0F}),
            "logp: row 0 has terms that overflow float64; if it holds logits, say so");
  EXPECT_TRUE(refusal(x, x, {.execution = {.memory = 100}}).starts_with("the memory limit is 100 bytes"));
  EXPECT_THROW(kl(x, x, {.execution = {.progress = [](const Progress&) { return false; }}}), Cancelled);
}

TEST(KlWarnings, ClippingCanMakeItNegative) {
  const std::vector<double> p{std::log(0.1), std::log(0.9)}, q{std::log(1e-6), std::log(1 - 1e-6)};
  const auto clipped = [&](double clip) {
    return kl_divergence(ArrayView(p.data(), {1, 2}), ArrayView(q.data(), {1, 2}), {.clip = clip});
  };
  EXPECT_NEAR(clipped(0.5).value, -0.045, 1e-3);
  ASSERT_EQ(clipped(0.5).warnings.size(), 1U);
  EXPECT_TRUE(clipped(0.5).warnings[0].starts_with("clipping made a row's divergence negative"));
  EXPECT_TRUE(clipped(5).warnings.empty());
}

}  // namespace
}  // namespace nearkit::test
