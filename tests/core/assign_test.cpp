#include "fixture.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(Assign);

using Labels = std::vector<int32_t>;

TEST_P(Assign, MatchesTheOracle) {
  for_problems(300, 3'000'000, [](const Problem& p) {
    const AssignResult actual = label(p.stored.view(), p.centers,
                                      {.metric = p.metric, .weights = p.weights, .execution = execution(p.threads)});
    const AssignResult expected = oracle::assign(p.data, p.centers, p.weights, p.metric);
    EXPECT_EQ(actual.target, GetParam());
    ASSERT_TRUE(same(actual.labels, expected.labels));
    ASSERT_EQ(std::ssize(actual.distances), p.data.rows);
    for (int64_t i = 0; i < p.data.rows; ++i) ASSERT_TRUE(agree(actual.distances[i], expected.distances[i])) << i;
    EXPECT_TRUE(agree(actual.inertia, expected.inertia, underflow_allowance(p.weights)));
  });
}

TEST_P(Assign, CoversEveryWidthAndNumberOfCenters) {
  for (int64_t cols = 1; cols <= 130; cols += is_gpu() ? 7 : 1) {
    for (const ElementType type : {ElementType::uint8, ElementType::float32, ElementType::float64}) {
      const Table data = representable(make_table(cols, Pattern::blobs, 200 - cols, cols), type);
      const Table centers = make_table(cols, Pattern::blobs, cols * 37 % 131, cols);
      ASSERT_TRUE(
          same(label(Stored(data, type, Layout::dense).view(), centers).labels, oracle::assign(data, centers).labels))
          << cols << " columns of type " << static_cast<int>(type);
    }
  }
}

TEST_P(Assign, TakesMoreCentersThanRows) {
  for (const int64_t cols : {3, 20}) {
    for (const int64_t k : {1023, 1025, 2049, 5000}) {
      const Table data = make_table(1, Pattern::noise, 65, cols), centers = make_table(2, Pattern::noise, k, cols);
      EXPECT_TRUE(same(label(data, centers).labels, oracle::assign(data, centers).labels)) << cols << ", k " << k;
    }
  }
}

// Beyond 8,192, 32,768 and 2^20 columns, one screen after another stops being usable.
TEST_P(Assign, TakesVeryWideRows) {
  for (const int64_t cols : {8193, 32768, 32769, (1 << 20) + 1}) {
    const Table data =
        representable(make_table(1, Pattern::lattice, cols > 1 << 20 ? 3 : 19, cols), ElementType::uint8);
    const Table centers = first_rows(data, 2);
    const AssignResult actual = label(Stored(data, ElementType::uint8, Layout::dense).view(), centers);
    const AssignResult expected = oracle::assign(data, centers);
    EXPECT_TRUE(same(actual.labels, expected.labels)) << cols;
    EXPECT_EQ(actual.inertia, expected.inertia) << cols;
  }
}

TEST_P(Assign, TakesCentersOfAnyTypeAndLayout) {
  const Table data = make_table(1, Pattern::blobs, 100, 19);
  for (int i = 0; i < kElementTypes; ++i) {
    const auto type = static_cast<ElementType>(i);
    const Table centers = representable(first_rows(data, 9), type);
    const Stored stored(centers, type, static_cast<Layout>(i % kLayouts));
    EXPECT_TRUE(same(label(data, stored.view()).labels, oracle::assign(data, centers).labels)) << i;
  }
}

TEST_P(Assign, TakesCentersFarBeyondTheRangeOfTheData) {
  for (const ElementType type : {ElementType::uint8, ElementType::float32, ElementType::float64}) {
    for (const int64_t cols : {2, 24}) {
      for (const double far : {1e12, 1e30, 1e52, 1e150}) {
        const Table data = representable(make_table(1, Pattern::blobs, 130, cols), type);
        Table centers = first_rows(data, 40);
        centers(3, 1) = far;
        EXPECT_TRUE(
            same(label(Stored(data, type, Layout::dense).view(), centers).labels, oracle::assign(data, centers).labels))
            << cols << " columns, " << far;
      }
    }
  }
}

TEST_P(Assign, AnOffsetCostsNoPrecision) {
  const std::vector<float> row{10000.75F}, centers{10000, 10001};
  const AssignResult result = label({row.data(), 1, 1}, {centers.data(), 2, 1});
  EXPECT_EQ(result.labels, Labels{1});
  EXPECT_EQ(result.distances, std::vector{0.0625});
}

TEST_P(Assign, TiesGoToTheLowestIndex) {
  EXPECT_EQ(label(column({0}), column({1, -1, 1, -1})).labels, Labels{0});
  EXPECT_EQ(label(column({0}), column({2, -1, 1, -1})).labels, Labels{1});
}

TEST_P(Assign, ARowAloneGetsTheBitsThatItGetsAmongOthers) {
  for (const int64_t cols : {5, 50}) {
    const Table data = make_table(1, Pattern::offset, 5001, cols), centers = first_rows(data, 70);
    const AssignResult all = label(data, centers);
    for (const int64_t row : {100, 2048, 5000}) {
      const AssignResult alone = label({&data(row, 0), 1, cols}, centers);
      EXPECT_EQ(alone.labels[0], all.labels[row]);
      EXPECT_EQ(alone.distances[0], all.distances[row]);
    }
  }
}

TEST_P(Assign, HugeDistancesStillGiveALabel) {
  EXPECT_EQ(label(column({0, 1e30}), column({3e5, -1e5, 5e30})).labels, (Labels{1, 0}));
}

TEST_P(Assign, ARowStrideOfZeroRepeatsTheRow) {
  const std::vector<float> row{3, 4};
  const AssignResult result = label({row.data(), 100, 2, 0}, Table{2, 2, {9, 9, 0, 0}});
  EXPECT_EQ(result.labels, Labels(100, 1));
  EXPECT_EQ(result.inertia, 2500);
}

TEST_P(Assign, TheInertiaIsRoundedOnce) {
  // 2^54 + 2 is midway between two float64 values, and only the last row says which way to round.
  EXPECT_TRUE(agree(label(column({0x1p27, 1, 1, 0x1p-200}), column({0})).inertia, 0x1p54 + 4));
  EXPECT_TRUE(agree(label(column({0x1p27, 1, 1, 0}), column({0})).inertia, 0x1p54));
}

}  // namespace
}  // namespace nearkit::test
