#include "fixture.h"

namespace nearkit::test {
namespace {

NEARKIT_CPU_SUITE(Sparse);

/// A table's values that are not zero, and some that are, in an element type and with indices of 16 to 64 bits.
class Csr {
 public:
  Csr(const Table& table, ElementType type, Dice& dice) : cols_(table.cols) {
    std::vector<double> offsets{0}, columns, values;
    for (int64_t row = 0; row < table.rows; ++row) {
      for (int64_t col = 0; col < table.cols; ++col) {
        if (table(row, col) == 0 && !values.empty() && dice.between(0, 99) > 0) continue;
        columns.push_back(static_cast<double>(col));
        values.push_back(table(row, col));
      }
      offsets.push_back(static_cast<double>(values.size()));
    }
    const auto layout = [&] { return static_cast<Layout>(dice.between(0, kLayouts - 1)); };
    parts_.emplace_back(column(offsets), dice.one_of({ElementType::int32, ElementType::int64}), layout());
    parts_.emplace_back(column(columns), dice.one_of({ElementType::uint16, ElementType::int32, ElementType::int64}),
                        layout());
    parts_.emplace_back(column(values), type, layout());
  }

  operator SparseView() const { return {parts_[0].column(), parts_[1].column(), parts_[2].column(), cols_}; }

 private:
  int64_t cols_;
  std::vector<Stored> parts_;
};

TEST_P(Sparse, RowsHaveTheBitsOfDenseOnesAndTheOraclesLabels) {
  for (int seed = 0; seed < scaled(120) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const int64_t cols = dice.one_of({1, 3, 16, 17, 100, 333, 2500}),
                  rows = cols > 1000 ? 60 : dice.one_of({1, 40, 257, 1100});
    const int64_t k = std::min<int64_t>(dice.one_of({1, 2, 9, 33, 70}), rows), share = dice.one_of({2, 10, 60});
    const auto type = static_cast<ElementType>(dice.between(0, kElementTypes - 1));
    Table data = representable(make_table(dice, static_cast<Pattern>(seed % kPatterns), rows, cols), type);
    for (double& value : data.values) value = dice.between(1, share) == 1 ? value : 0;
    const Metric metric = seed % 4 == 0 ? Metric::cosine : Metric::l2;
    for (int64_t row = 0; metric == Metric::cosine && row < rows; ++row) data(row, row % cols) = 1;
    const Csr sparse(data, type, dice);
    const std::vector<double> weights = seed % 3 == 0 ? make_weights(dice, rows) : std::vector<double>();
    const KMeansOptions options{.init = seed % 7 == 0 ? Init::random : Init::kmeans_plusplus,
                                .max_iter = dice.one_of({0, 4}),
                                .tol = seed % 2 * 1e-3,
                                .weights = weights,
                                .seed = static_cast<uint64_t>(seed),
                                .metric = metric,
                                .execution = execution(static_cast<int>(dice.between(1, 3)))};

    const KMeansResult found = kmeans(sparse, k, options);
    expect_same_fit(found, kmeans(Stored(data, type, Layout::dense).view(), k, options));
    const AssignResult labelled = assign(sparse, found.centers, {metric, weights, options.execution});
    const AssignResult expected = oracle::assign(data, found.centers, weights, metric);
    EXPECT_TRUE(same(labelled.labels, expected.labels));
    EXPECT_TRUE(same(labelled.distances, expected.distances));
  }
}

TEST_P(Sparse, MillionsOfColumnsNeedNoDenseRows) {
  std::vector<int32_t> offsets{0}, columns;
  for (int32_t row = 0; row < 20'000; ++row) {
    columns.insert(columns.end(), {row % 2, 2 + row % 100 * 11'000});
    offsets.push_back(2 * row + 2);
  }
  std::vector<float> values(columns.size(), 1);
  for (size_t i = 0; i < values.size(); i += 2) values[i] = 100;
  const KMeansResult fit = kmeans({offsets, columns, values, 1'100'000}, 2, {.execution = execution(2)});
  EXPECT_EQ(fit.counts, (std::vector<int64_t>{10'000, 10'000}));
  EXPECT_NE(fit.labels[0], fit.labels[1]);
}

TEST(SparseRows, ResumeFromACheckpoint) {
  Dice dice(1);
  const Csr sparse(make_table(1, Pattern::lattice, 200, 30), ElementType::float32, dice);
  std::vector<std::string> states;
  KMeansOptions options{.max_iter = 3};
  options.checkpoint = {.save = [&](std::string_view state) { states.emplace_back(state); }, .every_seconds = 0};
  const KMeansResult whole = kmeans(sparse, 10, options);
  for (const std::string& state : {states.at(4), states.at(11)}) {
    options.checkpoint = {.saved = state};
    EXPECT_EQ(kmeans(sparse, 10, options).centers, whole.centers);
  }
}

TEST(SparseRows, AreRefusedWithTheCause) {
  using Integers = std::vector<int64_t>;
  const std::vector<double> values{1, 2, 3};
  const auto refusal = [&](const VectorView& offsets, const VectorView& columns, const KMeansOptions& options = {}) {
    return message_of([&] { kmeans({offsets, columns, values, 4}, 1, options); });
  };
  const Integers offsets{0, 2, 2, 3}, columns{0, 3, 1};
  EXPECT_EQ(refusal({}, columns), "data: there are 0 rows and 4 columns; at least one of each is needed");
  EXPECT_EQ(refusal(offsets, values), "columns: they must be integers");
  EXPECT_EQ(refusal(offsets, Integers{0, 1}), "columns: there are 2 for 3 values");
  EXPECT_EQ(refusal(Integers{0, 2}, columns),
            "offsets: they go from 0 to 2, but must go from 0 to the number of values, 3");
  EXPECT_EQ(refusal(Integers{0, 9, 3}, columns), "offsets: row 1 is 9, but they must rise to 3");
  EXPECT_EQ(refusal(offsets, Integers{0, 4, 1}), "data: row 0 has the column 4, but there are 4");
  EXPECT_EQ(refusal(offsets, Integers{3, 3, 1}), "data: row 0 has the column 3 after 3, but they must rise");
  EXPECT_EQ(refusal(offsets, columns, {.metric = Metric::cosine}),
            "data: row 1 is zero, or too near zero, to have a cosine distance");
  EXPECT_EQ(refusal(offsets, columns, {.init = Init::hierarchical}),
            "init is hierarchical, which sparse rows do not take");
}

}  // namespace
}  // namespace nearkit::test
