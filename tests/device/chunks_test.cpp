// Data that does not fit on the device at once.
#include "data/parts/chunks.h"

#include <cmath>
#include <cstring>

#include "on_device.h"
#include "runtime/storage.h"

namespace nearkit::test {
namespace {

using namespace detail;

constexpr int64_t kMegabyte = 1 << 20;
constexpr Footprint kNeeds{
    .kept = 1000, .scratch = 60, .state = 12, .optional = 100, .fixed = kMegabyte, .widest = 400, .multiple = 64};

DeviceInfo card(int64_t largest_allocation) { return {"card", true, 0, largest_allocation}; }

int64_t bytes_held(const ChunkPlan& plan, int64_t rows) {
  const int64_t kept = std::min(round_up(rows, kNeeds.multiple), (plan.resident + 1) * plan.chunk_rows);
  return kNeeds.fixed + plan.optional_bytes + kept * kNeeds.kept + plan.chunk_rows * kNeeds.scratch +
         round_up(rows, plan.chunk_rows) * kNeeds.state;
}

TEST(ChunkPlans, DataThatFitsIsOneResidentChunk) {
  const ChunkPlan plan = plan_chunks(card(256 * kMegabyte), 1024 * kMegabyte, 0, 100001, kNeeds);
  EXPECT_GE(plan.chunk_rows, 100001);
  EXPECT_EQ(plan.resident, 1);
}

TEST(ChunkPlans, NoArrayIsAboveTheLargestAllocation) {
  const ChunkPlan plan = plan_chunks(card(8 * kMegabyte), 1024 * kMegabyte, 0, 100001, kNeeds);
  EXPECT_LE(plan.chunk_rows * kNeeds.widest, 8 * kMegabyte);
  EXPECT_GE(plan.resident * plan.chunk_rows, 100001);
}

TEST(ChunkPlans, MostOfTheRoomIsUsedAndNoMore) {
  const int64_t rows = 5000001;
  for (int64_t room = 60 * kMegabyte; room < 4096 * kMegabyte; room += room / 3) {
    for (const ChunkPlan& plan :
         {plan_chunks(card(room), room, 0, rows, kNeeds), plan_chunks(card(room), 100 * room, room, rows, kNeeds)}) {
      EXPECT_EQ(plan.chunk_rows % kNeeds.multiple, 0);
      EXPECT_LE(bytes_held(plan, rows), room);
      EXPECT_GT(bytes_held(plan, rows), room / 4 * 3);
    }
  }
}

TEST(ChunkPlans, TooLittleRoomIsAnError) {
  EXPECT_THROW(plan_chunks(card(kMegabyte), kMegabyte, 0, 100, kNeeds), Error);
  EXPECT_THROW(plan_chunks(card(kMegabyte), 1024 * kMegabyte, kMegabyte, 100, kNeeds), InvalidInput);
}

NEARKIT_DEVICE_SUITE(InChunks);

TEST_P(InChunks, AFitStaysWithinTheLimitAndIsTheSame) {
  for (const Metric metric : {Metric::l2, Metric::cosine}) {
    for (const int64_t cols : {12, 40}) {
      const Matrix<float> data = noise(30001, cols), weights = noise(data.rows, 1, 2);
      const int64_t limit = 3 * kMegabyte;
      const DeviceUsage usage = expect_as_on_cpu(
          data, 4,
          {.max_iter = 3, .weights = weights.values, .metric = metric, .execution = {.threads = 1, .memory = limit}});
      EXPECT_LE(usage.most_allocated, limit);
      EXPECT_GT(usage.uploaded, 2 * bytes_of(data));
    }
  }
}

TEST_P(InChunks, AStreamIsReadAgainOnlyForTheChunksThatDoNotStay) {
  class Source : public RowSource {
   public:
    const Matrix<float> all = noise(20001, 40);
    int64_t rows_read = 0;

    [[nodiscard]] int64_t rows() const override { return all.rows; }
    [[nodiscard]] int64_t cols() const override { return all.cols; }
    [[nodiscard]] ElementType type() const override { return ElementType::float32; }
    void read(int64_t first, int64_t count, void* out) override {
      std::memcpy(out, &all(first, 0), count * all.cols * sizeof(float));
      rows_read += count;
    }
  };
  for (const int64_t limit : {int64_t{0}, 4 * kMegabyte}) {
    Source source;
    const KMeansOptions plain{.init = Init::random, .max_iter = 3, .min_improvement = 0};
    KMeansOptions options = plain;
    options.execution = {.threads = 1, .target = GetParam(), .memory = limit};
    EXPECT_EQ(kmeans(source, 5, options).scores, kmeans(source.all, 5, plain).scores);
    // Once to check the rows, and once to send them.
    EXPECT_EQ(source.rows_read < 3 * source.rows(), limit == 0) << source.rows_read;
  }
}

TEST_P(InChunks, ABadValueIsNamedByItsRowAmongAll) {
  Matrix<float> data = noise(30001, 20);
  data(29000, 3) = NAN;
  const auto refusal = [&](const Execution& execution) {
    try {
      kmeans(data, 2, {.execution = execution});
    } catch (const InvalidInput& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  EXPECT_NE(refusal({}).find("29000"), std::string::npos);
  EXPECT_EQ(refusal({.threads = 1, .target = GetParam(), .memory = 3 * kMegabyte}), refusal({}));
}

TEST_P(InChunks, EmptyClustersFindRowsInAnyChunk) {
  Matrix<float> data = noise(30001, 20), start = noise(5, 20, 2);
  for (int64_t center = 1; center < start.rows; ++center) start(center, 0) = -100;
  for (const int64_t row : {17, 15000, 30000}) std::fill_n(&data(row, 0), data.cols, 9.0F);
  data(29000, 3) = 50;
  expect_as_on_cpu(data, 5,
                   {.initial_centers = start, .max_iter = 2, .execution = {.threads = 1, .memory = 3 * kMegabyte}});
}

TEST_P(InChunks, TheBuildingBlocksAreTheSame) {
  const Matrix<float> data = noise(30001, 40), centers = noise(20, 40, 2);
  const Execution execution{.threads = 1, .target = GetParam(), .memory = 3 * kMegabyte};
  const std::vector<int32_t> labels = assign(data, centers).labels;
  std::vector<double> sums(data.values.size()), expected(sums.size());
  inclusive_scan(data.values, expected);
  const DeviceUsage usage = usage_of([&] {
    EXPECT_TRUE(assign(data, centers, {.execution = execution}).labels == labels);
    EXPECT_EQ(aggregate(data, labels, 20, {.execution = execution}).sums.values,
              aggregate(data, labels, 20).sums.values);
    inclusive_scan(data.values, sums, {.execution = execution});
  });
  EXPECT_TRUE(sums == expected);
  EXPECT_LE(usage.most_allocated, execution.memory);
}

}  // namespace
}  // namespace nearkit::test
