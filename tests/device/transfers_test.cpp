// What crosses the bus.
#include <algorithm>
#include <numeric>

#include "kernels/kernel.h"
#include "kernels/lists.h"
#include "on_device.h"
#include "runtime/device_array.h"

namespace nearkit::test {
namespace {

using namespace detail;

NEARKIT_DEVICE_SUITE(Transfers);

/// Each step of a stage is from one report to the next.
class Steps {
 public:
  Steps(Device& device, std::string_view stage) : device_(device), stage_(stage) {}

  std::function<bool(const Progress&)> callback() {
    return [this](const Progress& progress) {
      if (progress.stage != stage_ || progress.done == done_) return true;
      const DeviceUsage now = device_.usage();
      if (done_ >= 0 && progress.done == done_ + 1) {
        bytes.push_back(now.uploaded + now.downloaded - last_.uploaded - last_.downloaded);
        transfers.push_back(now.transfers - last_.transfers);
      }
      done_ = progress.done;
      last_ = now;
      return true;
    };
  }

  /// The first step uploads the rows.
  void expect_later_steps_below(int64_t most_bytes, int64_t most_transfers) const {
    ASSERT_GE(bytes.size(), 4);
    for (size_t step = 1; step < bytes.size(); ++step) {
      EXPECT_LT(bytes[step], most_bytes) << "step " << step;
      EXPECT_LT(transfers[step], most_transfers) << "step " << step;
    }
  }

  std::vector<int64_t> bytes, transfers;

 private:
  Device& device_;
  std::string_view stage_;
  int64_t done_ = -1;
  DeviceUsage last_;
};

TEST_P(Transfers, AHostArrayIsCopiedInAndOnlyAnOutputBack) {
  const std::vector<int32_t> list{2, 0}, values{5, 6, 7};
  std::vector<int32_t> out(2);
  const CompiledKernel gather(table::gather, named_target(GetParam()), ElementType::int32);
  const DeviceUsage usage = usage_of([&] { gather(list, values, out); });
  EXPECT_EQ(out, (std::vector<int32_t>{7, 5}));
  EXPECT_EQ(usage.uploaded, 7 * 4);
  EXPECT_EQ(usage.downloaded, 2 * 4);
  EXPECT_EQ(usage.transfers, 4);
}

TEST_P(Transfers, ADeviceArrayStaysWhereItIs) {
  const DeviceArray list(device(), std::vector<int32_t>{2, 0}), values(device(), std::vector<int32_t>{5, 6, 7});
  const DeviceArray out(device(), ElementType::int32, 2);
  const auto gather_on = [&](Target target) {
    CompiledKernel(table::gather, target, ElementType::int32)(list.all(), values.all(), out.all());
  };
  EXPECT_EQ(usage_of([&] { gather_on(named_target(GetParam())); }).transfers, 0);
  EXPECT_EQ(out.download<int32_t>(2), (std::vector<int32_t>{7, 5}));
  EXPECT_THROW(gather_on(best_cpu_target()), Error);
  EXPECT_THROW(static_cast<void>(out.first(3)), Error);
}

TEST_P(Transfers, RowsAndWeightsGoUpOnceForSeedingAndAllStarts) {
  for (const int64_t cols : {6, 24}) {
    const Matrix<float> data = noise(40000, cols), weights = noise(data.rows, 1, 2);
    const DeviceUsage usage = expect_as_on_cpu(data, 5, {.n_init = 3, .max_iter = 4, .weights = weights.values});
    const int64_t once = bytes_of(data) + 8 * data.rows;
    EXPECT_GE(usage.uploaded, once);
    // For each of the 12 pools of wide rows, a row's limit goes up, and its marks and savings come back.
    const int64_t pools = cols > 16 ? 12 * 4 * data.rows : 0;
    EXPECT_LT(usage.uploaded, once + pools + 5 * data.rows);  // The rest is centers, for each of 15 passes.
    // Each start brings back its labels.
    EXPECT_LT(usage.downloaded, pools + 3 * 6 * data.rows);
  }
}

TEST_P(Transfers, AnIterationMovesAFewTimesTheCenters) {
  for (const int64_t cols : {4, 24}) {
    const Matrix<float> data = noise(60000, cols);
    const int64_t k = 20;
    Steps steps(device(), "iterating");
    expect_as_on_cpu(
        data, k,
        {.init = Init::random, .max_iter = 6, .min_improvement = 0, .execution = {.progress = steps.callback()}});
    // The labels alone would be 240,000 bytes.
    steps.expect_later_steps_below(4 * k * cols * 8 + 4000, 16);
  }
}

TEST_P(Transfers, APassOverWideRowsSeedsSeveralRounds) {
  Steps steps(device(), "seeding");
  expect_as_on_cpu(noise(1500, 20), 64, {.max_iter = 0, .execution = {.progress = steps.callback()}});
  EXPECT_GT(std::ranges::count(steps.transfers, 0), 36) << "of " << steps.transfers.size() << " rounds";
}

TEST_P(Transfers, ARoundOfSeedingMovesNothingForEachRow) {
  const Matrix<float> data = noise(200000, 3);
  Steps steps(device(), "seeding");
  expect_as_on_cpu(data, 8, {.max_iter = 0, .execution = {.progress = steps.callback()}});
  steps.expect_later_steps_below(data.rows / 4, 12);
}

TEST_P(Transfers, ClustersFarFromEachOtherAreNotLeftToTheHost) {
  for (const int64_t cols : {4, 24}) {
    // Dot products cannot tell the centers within either half apart.
    Matrix<float> data = noise(30000, cols);
    for (int64_t row = 0; row < data.rows; row += 3) data(row, 0) += 3000;
    Steps steps(device(), "iterating");
    expect_as_on_cpu(
        data, 12,
        {.init = Init::random, .max_iter = 5, .min_improvement = 0, .execution = {.progress = steps.callback()}});
    steps.expect_later_steps_below(data.rows, 32);
  }
}

TEST_P(Transfers, FewRowsComeBackForEmptyClusters) {
  const Matrix<float> data = noise(50000, 3), start{6, 3, std::vector<float>(18, 0.5F)};
  Matrix<float> apart = start;
  for (int64_t center = 1; center < apart.rows; ++center) apart(center, 0) = static_cast<float>(10 * center);
  const DeviceUsage usage = expect_as_on_cpu(data, 6, {.initial_centers = apart, .max_iter = 2});
  EXPECT_LT(usage.downloaded, 4 * data.rows + 8000);
}

TEST_P(Transfers, RepeatedAndWeightlessRowsDoNotHideTheFarthest) {
  Matrix<float> data = noise(5000, 2), weights = noise(data.rows, 1, 2);
  for (int64_t row = 0; row < 900; ++row) {
    data(5 * row, 0) = data(5 * row, 1) = row % 3 == 0 ? 7 : static_cast<float>(20 + row);
    weights(5 * row, 0) = row % 3 == 0 ? 1 : 0;
  }
  const Matrix<float> start{4, 2, {0, 0, -100, 0, -200, 0, -300, 0}};
  expect_as_on_cpu(data, 4, {.initial_centers = start, .max_iter = 1, .weights = weights.values});
}

TEST_P(Transfers, AnIndexKeepsItsBaseOnTheDevice) {
  const Matrix<float> base = noise(6000, 40), queries = noise(3, 40, 2);
  const NearestResult expected = nearest(base, queries, {.k = 4});
  // It frees the copy with the rest.
  usage_of([&] {
    const SearchIndex index(base, {.execution = {.target = GetParam()}});
    for (int call = 0; call < 2; ++call) {
      const int64_t before = device().usage().uploaded;
      EXPECT_EQ(index.search(queries, {.k = 4}).indices.values, expected.indices.values);
      EXPECT_LT(device().usage().uploaded - before, bytes_of(base) / 8);
    }
    // Another kind of device gets no copy of its own, and must not be given this one.
    for (const TargetInfo& other : targets()) {
      if (other.kind != TargetKind::gpu || !other.available) continue;
      EXPECT_EQ(index.search(queries, {.k = 4, .execution = {.target = other.name}}).indices.values,
                expected.indices.values);
    }
  });
}

TEST_P(Transfers, TheBuildingBlocksRunOnTheDevice) {
  const Matrix<float> data = noise(20000, 5), centers = noise(7, 5, 2);
  const Execution execution{.target = GetParam()};
  AssignResult assigned;
  EXPECT_GE(usage_of([&] { assigned = assign(data, centers, {.execution = execution}); }).uploaded, bytes_of(data));
  EXPECT_GE(usage_of([&] { aggregate(data, assigned.labels, 7, {.execution = execution}); }).uploaded, bytes_of(data));
  std::vector<int64_t> sums(data.rows);
  const DeviceUsage scan = usage_of([&] { inclusive_scan(assigned.labels, sums, {.execution = execution}); });
  EXPECT_EQ(sums.back(), std::reduce(assigned.labels.begin(), assigned.labels.end()));
  EXPECT_GE(scan.downloaded, 8 * data.rows);
  EXPECT_LT(scan.uploaded, 9 * data.rows);
}

}  // namespace
}  // namespace nearkit::test
