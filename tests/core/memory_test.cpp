#include "child.h"
#include "fixture.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(MemoryLimit);
NEARKIT_CPU_SUITE(Large);

/// What is allocated does not depend on the target, so only the fastest runs.
class PeakMemory : public testing::Test {
 protected:
  static Execution execution(int64_t memory = 0) { return {.threads = 2, .target = "auto", .memory = memory}; }
};

/// Half the input, 64 bytes a row and 64 MB.
int64_t promise(const MatrixView& data) {
  return data.rows() * (data.cols() * element_size(data.type()) / 2 + 64) + 64'000'000;
}

/// The bytes that a refusal says the job needs.
int64_t needed(const std::function<void(int64_t)>& job) {
  const std::string message = message_of([&] { job(1); }), start = "the memory limit is 1 bytes, but this job needs ";
  EXPECT_TRUE(message.starts_with(start)) << message;
  return std::stoll(message.substr(start.size()));
}

TEST_F(PeakMemory, ManyCentersNeedNoMatrixOfDistances) {
  const Table data = make_table(1, Pattern::noise, 1'000'000, 2), start = first_rows(data, 10'000);
  const int64_t growth =
      peak_growth([&] { kmeans(data, 10'000, {.initial_centers = start, .max_iter = 2, .execution = execution()}); });
  EXPECT_LT(growth + 8 * std::ssize(data.values), 200'000'000);
  EXPECT_LT(growth, promise(data));
}

TEST_F(PeakMemory, NoTypeIsWidenedAsAWhole) {
  // Overlapping rows, so that a large input takes little room.
  const Table values = make_table(1, Pattern::blobs, 201'000, 1);
  for (const ElementType type : {ElementType::int8, ElementType::uint8}) {
    const Stored stored(representable(values, type), type, Layout::dense);
    const MatrixView data(stored.view().data(), type, 200'000, 768, element_size(type), element_size(type));
    EXPECT_LT(peak_growth([&] { kmeans(data, 2, {.max_iter = 1, .execution = execution()}); }), promise(data))
        << static_cast<int>(type);
  }
}

TEST_F(PeakMemory, TheOptimalStartKeepsNoTableOfValuesAndClusters) {
  const Table data = make_table(1, Pattern::noise, 1'000'000, 1);
  const auto job = [&](int64_t memory) { kmeans(data, 12, {.init = Init::optimal, .execution = execution(memory)}); };
  constexpr int64_t kLimit = 80 << 20;
  EXPECT_LT(peak_growth([&] { job(kLimit); }), kLimit);
  EXPECT_THROW(job(kLimit / 2), InvalidInput);
}

TEST_F(PeakMemory, ABatchKeepsNothingOfItsFitsButTheResults) {
  const Table data = make_table(1, Pattern::noise, 3000, 8);
  std::vector<KMeansProblem> problems;
  for (int64_t rows = 10; rows < 3000; rows += 5) problems.push_back({{data.values.data(), rows, 8}});
  constexpr int64_t kLimit = 8 << 20, kLabels = 4 << 20;
  EXPECT_LT(peak_growth([&] { kmeans_batch(problems, 4, {.max_iter = 1, .execution = execution(kLimit)}); }),
            kLimit + kLabels);
}

TEST_F(PeakMemory, StaysWithinTheLimit) {
  const Table data = make_table(1, Pattern::blobs, 200'000, 64);
  const auto job = [&](int64_t memory) { kmeans(data, 64, {.max_iter = 2, .execution = execution(memory)}); };
  const int64_t least = needed(job), code = 3 << 20;
  EXPECT_LT(peak_growth([&] { job(least); }), least + code);
  EXPECT_GT(peak_growth([&] { job(0); }), least + code);
}

TEST_P(MemoryLimit, ChangesNoBit) {
  for (const auto& [rows, cols] : {std::pair(40'000, 3), {4000, 70}}) {
    const Table data = make_table(1, cols == 3 ? Pattern::lattice : Pattern::blobs, scaled(rows), cols);
    const auto job = [&](int64_t memory) {
      return fit(data, 20, {.max_iter = 5, .execution = {.threads = 2, .memory = memory}});
    };
    const KMeansResult expected = job(0);
    // The limit holds for a device and for the host, and each names its own need.
    int64_t least = needed(job);
    try {
      job(least);
    } catch (const InvalidInput& error) {
      ASSERT_TRUE(is_gpu()) << error.what();
      least = error.needed_bytes();
    }
    EXPECT_THROW(job(least - 1), InvalidInput);
    for (const int64_t spare : {0, 100'000, 400'000}) expect_same_fit(job(least + spare), expected);
  }
}

TEST_P(MemoryLimit, HoldsForTheBuildingBlocks) {
  const Table data = column({1, 2});
  const std::vector<int32_t> labels{0, 1};
  EXPECT_THROW(label(data, data, {.execution = {.memory = 1}}), InvalidInput);
  EXPECT_THROW(aggregate(data, labels, 1 << 30, {.execution = {.target = GetParam(), .memory = 1 << 20}}),
               InvalidInput);
}

TEST_P(Large, TheLastRowBeyondTwoToThe31ElementsIsSeen) {
  constexpr int64_t kRows = (1 << 24) + 1, kCols = 128;
  std::vector<uint8_t> data(kRows * kCols);
  std::fill_n(data.rbegin(), kCols, 1);
  const KMeansResult result = fit({data.data(), kRows, kCols}, 2);
  EXPECT_EQ(result.counts[result.labels.back()], 1);
  EXPECT_EQ(result.counts[result.labels.front()], kRows - 1);
  EXPECT_EQ(result.centers(result.labels.back(), kCols - 1), 1);
  EXPECT_EQ(result.inertia, 0);

  const AggregateResult sums = aggregate({data.data(), kRows, kCols}, result.labels, 2, {.execution = execution()});
  EXPECT_EQ(sums.sums, result.centers);
}

TEST_P(Large, SeedingTenThousandCentersStaysUnder200Megabytes) {
  const Table data = make_table(1, Pattern::noise, 1'000'000, 2);
  const int64_t growth = peak_growth([&] { fit(data, 10'000, {.candidates = 1, .max_iter = 1}); });
  EXPECT_LT(growth + 8 * std::ssize(data.values), 200'000'000);
}

}  // namespace
}  // namespace nearkit::test
