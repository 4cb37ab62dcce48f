#include <cmath>

#include "fixture.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(Errors);

using Values = std::vector<double>;

class Refusals {
 public:
  explicit Refusals(Execution execution) : execution_(std::move(execution)) {}

  [[nodiscard]] std::string kmeans(const MatrixView& data, int64_t k, KMeansOptions options = {}) const {
    options.execution = execution_;
    return message_of([&] { nearkit::kmeans(data, k, options); });
  }
  [[nodiscard]] std::string assign(const MatrixView& data, const MatrixView& centers, Metric metric = {}) const {
    return message_of([&] { nearkit::assign(data, centers, {.metric = metric, .execution = execution_}); });
  }
  [[nodiscard]] std::string aggregate(const MatrixView& data, const VectorView& labels, int64_t k) const {
    return message_of([&] { nearkit::aggregate(data, labels, k, {.execution = execution_}); });
  }

 private:
  Execution execution_;
};

TEST_P(Errors, ValuesThatAreNotFinite) {
  const Refusals refusal(execution());
  EXPECT_EQ(refusal.kmeans(column({0, NAN, 1}), 1), "data: row 1, column 0 is NaN");
  EXPECT_EQ(refusal.kmeans(Table{2, 2, {0, 1, 2, -INFINITY}}, 1), "data: row 1, column 1 is infinite");
  EXPECT_EQ(refusal.assign(Table{1, 2, {0, 1}}, Table{1, 2, {0, NAN}}), "centers: row 0, column 1 is NaN");
  EXPECT_EQ(refusal.aggregate(column({0, NAN}), std::vector{0, 0}, 1), "data: row 1, column 0 is NaN");
  const std::vector<Float16> halves{{0}, {0x7c00}, {0xfe00}};
  EXPECT_EQ(refusal.kmeans({halves.data(), 3, 1}, 1), "data: row 1, column 0 is infinite");
  EXPECT_EQ(refusal.kmeans({&halves[2], 1, 1}, 1), "data: row 0, column 0 is NaN");
  const std::vector<BFloat16> brains{{0}, {0x7fc0}};
  EXPECT_EQ(refusal.kmeans({brains.data(), 1, 2}, 1), "data: row 0, column 1 is NaN");
}

TEST_P(Errors, ANaNIsFoundAtEveryPlace) {
  const Refusals refusal(execution());
  for (const ElementType type : {ElementType::float32, ElementType::float64}) {
    for (const Layout layout : {Layout::dense, Layout::padded, Layout::transposed}) {
      for (int at = 0; at < 3 * 37; ++at) {
        Table data{3, 37, Values(3 * 37)};
        data.values[at] = NAN;
        ASSERT_EQ(refusal.kmeans(Stored(data, type, layout).view(), 1),
                  "data: row " + std::to_string(at / 37) + ", column " + std::to_string(at % 37) + " is NaN");
      }
    }
  }
}

TEST_P(Errors, TheFirstFaultIsNamedForAnyThreads) {
  Table data{30'000, 2, Values(60'000)};
  for (int64_t row = 8191; row < data.rows; ++row) data(row, 1) = NAN;
  for (const int threads : {1, 2, 8}) {
    EXPECT_EQ(Refusals(execution(threads)).kmeans(data, 2), "data: row 8191, column 1 is NaN");
  }
}

TEST_P(Errors, ValuesThatFloat64CannotWorkWith) {
  const Refusals refusal(execution());
  EXPECT_EQ(refusal.kmeans(column({0, 1e200}), 1),
            "data: row 1, column 0 is 1e+200, so large that squares would overflow float64");
  EXPECT_EQ(refusal.assign(column(Values(100, 3e153)), column({0})),
            "data: the sum of the squared distances overflows float64");
  EXPECT_EQ(refusal.kmeans(column({0, 1e100}), 1, {.weights = Values{1e200, 1e200}}),
            "data: the sum of the squared distances overflows float64");
  EXPECT_EQ(refusal.aggregate(column({1e308, 1e308}), std::vector{1, 1}, 2),
            "data: a sum for label 1 overflows float64");
  const std::vector<int64_t> integers{INT64_MIN, int64_t{1} << 53, -(int64_t{1} << 53) - 1};
  EXPECT_EQ(refusal.kmeans({integers.data(), 3, 1}, 1),
            "data: row 2, column 0 is -9007199254740993, which float64 cannot hold exactly");
  const std::vector<uint64_t> naturals{uint64_t{1} << 63, UINT64_MAX};
  EXPECT_EQ(refusal.kmeans({naturals.data(), 1, 2}, 1),
            "data: row 0, column 1 is 18446744073709551615, which float64 cannot hold exactly");
}

TEST_P(Errors, RowsWithoutADirection) {
  const Refusals refusal(execution());
  const std::string cause = " is zero, or too near zero, to have a cosine distance";
  EXPECT_EQ(refusal.kmeans(column({1, 0}), 1, {.metric = Metric::cosine}), "data: row 1" + cause);
  EXPECT_EQ(refusal.assign(column({1, 1, 1e-200}), column({1}), Metric::cosine), "data: row 2" + cause);
  EXPECT_EQ(refusal.assign(column({1}), column({0}), Metric::cosine), "centers: row 0" + cause);
}

TEST_P(Errors, Shapes) {
  const Refusals refusal(execution());
  const Table data = column({1, 2, 3});
  const double* values = data.values.data();
  EXPECT_EQ(refusal.kmeans(data, 0), "k is 0, but must be from 1 to the number of rows, 3");
  EXPECT_EQ(refusal.kmeans(data, 4), "k is 4, but must be from 1 to the number of rows, 3");
  EXPECT_EQ(refusal.kmeans({values, INT32_MAX, 1, 0}, INT32_MAX), "k is 2147483647, but must be at most 2^30");
  EXPECT_EQ(refusal.kmeans({values, 0, 3}, 1), "data: there are 0 rows and 3 columns; at least one of each is needed");
  EXPECT_EQ(refusal.kmeans({values, 3, 0}, 1), "data: there are 3 rows and 0 columns; at least one of each is needed");
  EXPECT_EQ(refusal.kmeans({values, 1, 1 << 29, 0, 0}, 1), "data: 536870912 columns are more than 2^28");
  EXPECT_EQ(refusal.kmeans({static_cast<const float*>(nullptr), 1, 1}, 1), "data: the pointer is null");
  EXPECT_EQ(refusal.kmeans({values, static_cast<ElementType>(12), 1, 1, 8, 8}, 1), "data: 12 is not an element type");
  EXPECT_EQ(refusal.kmeans(data, 2, {.initial_centers = data}), "initial_centers: there are 3 rows, but k is 2");
  EXPECT_EQ(refusal.kmeans(data, 1, {.initial_centers = {values, 1, 3}}),
            "initial_centers: there are 3 columns, but the data has 1");
  EXPECT_EQ(refusal.assign(data, {values, 0, 1}),
            "centers: there are 0 rows and 1 columns; at least one of each is needed");
  EXPECT_EQ(refusal.assign(data, {values, INT32_MAX, 1, 0}), "centers: 2147483647 rows are more than 2^30");
}

TEST_P(Errors, Weights) {
  const auto refusal = [](const VectorView& weights) {
    return Refusals(execution()).kmeans(column({1, 2, 3}), 2, {.weights = weights});
  };
  EXPECT_EQ(refusal(Values{1, -0.5, 1}), "weights: row 1 is -0.5, below 0");
  EXPECT_EQ(refusal(std::vector<int8_t>{1, 1, -3}), "weights: row 2 is -3, below 0");
  EXPECT_EQ(refusal(Values{1, 1, NAN}), "weights: row 2 is NaN");
  EXPECT_EQ(refusal(Values{INFINITY, 1, 1}), "weights: row 0 is infinite");
  EXPECT_EQ(refusal(Values{0, -0.0, 0}), "weights: all 3 are 0");
  EXPECT_EQ(refusal(Values{1, 1}), "weights: there are 2 values for 3 rows");
}

TEST_P(Errors, Options) {
  const auto refusal = [](const KMeansOptions& options) {
    return Refusals(execution()).kmeans(column({1}), 1, options);
  };
  EXPECT_EQ(refusal({.init = static_cast<Init>(7)}),
            "init is 7, but must be kmeans_plusplus, random, hierarchical or optimal");
  EXPECT_EQ(refusal({.candidates = -1}), "candidates is -1, but must be from 0 to 32");
  EXPECT_EQ(refusal({.candidates = 33}), "candidates is 33, but must be from 0 to 32");
  EXPECT_EQ(refusal({.n_init = 0}), "n_init is 0, but must be at least 1");
  EXPECT_EQ(refusal({.max_iter = -1}), "max_iter is -1, but must be at least 0");
  EXPECT_EQ(refusal({.min_improvement = -1}), "min_improvement is -1, but must be finite and at least 0");
  EXPECT_EQ(refusal({.min_improvement = NAN}), "min_improvement is nan, but must be finite and at least 0");
  EXPECT_EQ(refusal({.tol = INFINITY}), "tol is inf, but must be finite and at least 0");
  EXPECT_EQ(refusal({.metric = static_cast<Metric>(7)}), "metric is 7, but must be l2 or cosine");
  EXPECT_EQ(Refusals(execution(-1)).kmeans(column({1}), 1), "threads is -1, and cannot be negative");
  EXPECT_EQ(Refusals({.target = GetParam(), .memory = -1}).kmeans(column({1}), 1),
            "memory is -1, and cannot be negative");
}

TEST_P(Errors, Labels) {
  const auto refusal = [](const VectorView& labels, int64_t k) {
    return Refusals(execution()).aggregate(column({1, 2}), labels, k);
  };
  EXPECT_EQ(refusal(std::vector{0, 3}, 3), "labels: row 1 is 3, outside 0 to 2");
  EXPECT_EQ(refusal(std::vector<int8_t>{-1, 0}, 300), "labels: row 0 is -1, outside 0 to 299");
  EXPECT_EQ(refusal(std::vector<int64_t>{0, int64_t{1} << 32}, 3), "labels: row 1 is 4294967296, outside 0 to 2");
  EXPECT_EQ(refusal(std::vector<uint64_t>{0, UINT64_MAX}, 3), "labels: row 1 is 18446744073709551615, outside 0 to 2");
  EXPECT_EQ(refusal(Values{0, 1}, 3), "labels: the element type is not an integer type");
  EXPECT_EQ(refusal(std::vector{0}, 3), "labels: there are 1 values for 2 rows");
  EXPECT_EQ(refusal(std::vector{0, 0}, 0), "k is 0, but must be from 1 to 2^30");
}

TEST(Targets, AnUnknownOneListsTheChoices) {
  const std::string message = Refusals({.target = "abacus"}).kmeans(column({1}), 1);
  EXPECT_TRUE(message.starts_with("there is no target 'abacus'; the choices are auto, gpu")) << message;
  for (const TargetInfo& target : targets()) EXPECT_NE(message.find(target.name), std::string::npos);
}

TEST(Targets, EachRunsOrSaysWhyNot) {
  for (const TargetInfo& target : targets()) {
    const auto run = [&] { return kmeans(column({1}), 1, {.execution = {.target = target.name}}).target; };
    if (target.available) {
      EXPECT_EQ(run(), target.name);
    } else {
      EXPECT_TRUE(message_of<Error>(run).starts_with("the target " + target.name + " cannot run here: "));
    }
  }
}

}  // namespace
}  // namespace nearkit::test
