// What crosses the bus.
#include <algorithm>
#include <numeric>

#include "kernels/kernel.h"
#include "kernels/lists.h"
#include "on_device.h"
#include "runtime/device/array.h"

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

  /// The first step anchors the score.
  void expect_later_steps_within(int64_t most_bytes, int64_t most_transfers) const {
    ASSERT_GE(bytes.size(), 4);
    for (size_t step = 1; step < bytes.size(); ++step) {
      EXPECT_LE(bytes[step], most_bytes) << "step " << step;
      EXPECT_LE(transfers[step], most_transfers) << "step " << step;
    }
  }

  std::vector<int64_t> bytes, transfers;

 private:
  Device& device_;
  std::string_view stage_;
  int64_t done_ = -1;
  DeviceUsage last_;
};

TEST_P(Transfers, AKernelCopiesNoHostArrayUnlessItIsAskedTo) {
  Queue queue = new_queue();
  const std::vector<double> rows{5, 6, 7};
  const std::vector<int32_t> list{2, 0};
  std::vector<double> out(2);
  const Kernel<kernels::PickRows> pick(queue.target(), ElementType::float64);
  const kernels::PickRows call{Array::matrix(rows.data(), 3, 1), list, Array::matrix(out.data(), 2, 1)};
  EXPECT_THROW(pick(call), Error);
  queue.wait();
  const DeviceUsage before = device().usage();
  pick.with_transfers(call);
  EXPECT_EQ(out, (std::vector<double>{7, 5}));
  EXPECT_EQ(device().usage().downloaded - before.downloaded, 2 * 8);
}

TEST_P(Transfers, ADeviceArrayStaysWhereItIs) {
  Queue queue = new_queue();
  const DeviceArray out(queue, ElementType::int32, 2);
  const auto fill_on = [&](Target target) {
    Kernel<kernels::Sequence>(target, ElementType::int32)({7.0, 2, 1, 9, out.all()});
  };
  EXPECT_EQ(usage_of([&] { fill_on(queue.target()); }).transfers, 0);
  EXPECT_EQ(out.download<int32_t>(2), (std::vector<int32_t>{7, 9}));
  EXPECT_THROW(fill_on(best_cpu_target()), Error);
  EXPECT_THROW(static_cast<void>(out.first(3)), Error);
}

TEST_P(Transfers, LongOnesPassThroughThePinnedBuffersInTurns) {
  std::vector<int32_t> values(Channel::kUploadBytes * 5 / 2 / sizeof(int32_t) + 1);
  std::iota(values.begin(), values.end(), 0);
  Queue queue = new_queue();
  const DeviceArray copy(queue, values);
  EXPECT_TRUE(copy.download<int32_t>(copy.size()) == values);
}

TEST_P(Transfers, RowsAndWeightsGoUpOnceForSeedingAndAllStarts) {
  for (const int64_t cols : {6, 24}) {
    const Matrix<float> data = noise(10000, cols), weights = noise(data.rows, 1, 2);
    const DeviceUsage usage = expect_as_on_cpu(data, 5, {.n_init = 3, .max_iter = 4, .weights = weights.values});
    const int64_t once = bytes_of(data) + 8 * data.rows;
    EXPECT_GE(usage.uploaded, once);
    EXPECT_LT(usage.uploaded, once + 2000);
    // Each start brings back its labels.
    EXPECT_LT(usage.downloaded, 3 * 4 * data.rows + 12000);
  }
}

TEST_P(Transfers, RowsGoUpInTheirOwnType) {
  const Matrix<float> data = noise(4000, 24);
  std::vector<int16_t> values(data.values.size());
  std::ranges::transform(data.values, values.begin(), [](float value) { return static_cast<int16_t>(3000 * value); });
  for (const Metric metric : {Metric::l2, Metric::cosine}) {
    const KMeansOptions options{.max_iter = 2, .metric = metric};
    EXPECT_LT(expect_as_on_cpu({values.data(), data.rows, data.cols}, 5, options).uploaded, bytes_of(data) / 2 + 2000);
  }
}

TEST_P(Transfers, AnIterationBringsBackOneSmallStatus) {
  for (const auto& [cols, k] : {std::pair(4, 20), std::pair(24, 3), std::pair(24, 200)}) {
    Steps steps(device(), "iterating");
    expect_as_on_cpu(
        noise(6000, cols), k,
        {.init = Init::random, .max_iter = 6, .min_improvement = 0, .execution = {.progress = steps.callback()}});
    steps.expect_later_steps_within(256, 1);
  }
}

TEST_P(Transfers, AnIterationOfABatchBringsBackOneStatusForAll) {
  const Matrix<float> data = noise(12 * 500, 24);
  std::vector<KMeansProblem> problems;
  for (int64_t first = 0; first < data.rows; first += 500) problems.push_back({MatrixView(&data(first, 0), 500, 24)});
  Steps steps(device(), "iterating");
  kmeans_batch(
      problems, 9,
      {.max_iter = 6, .min_improvement = 0, .execution = {.target = GetParam(), .progress = steps.callback()}});
  steps.bytes.erase(steps.bytes.begin());  // The anchors are settled in the second step.
  steps.transfers.erase(steps.transfers.begin());
  steps.expect_later_steps_within(64 * std::ssize(problems), 1);
}

TEST_P(Transfers, SeedingMovesLittleBeyondTheInputAndTheResult) {
  const Matrix<float> data = noise(3000, 20);
  const int64_t k = 96;
  const DeviceUsage usage = expect_as_on_cpu(data, k, {.max_iter = 0});
  EXPECT_LT(usage.uploaded + usage.downloaded, bytes_of(data) + 4 * data.rows + 8 * k * data.cols + 50'000);
  EXPECT_LT(usage.transfers, k);
}

TEST_P(Transfers, ClustersFarFromEachOtherAreNotLeftToTheHost) {
  for (const int64_t cols : {4, 24}) {
    // Dot products cannot tell the centers within either half apart.
    Matrix<float> data = noise(6000, cols);
    for (int64_t row = 0; row < data.rows; row += 3) data(row, 0) += 3000;
    Steps steps(device(), "iterating");
    expect_as_on_cpu(
        data, 12,
        {.init = Init::random, .max_iter = 5, .min_improvement = 0, .execution = {.progress = steps.callback()}});
    steps.expect_later_steps_within(4000, 32);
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

TEST_P(Transfers, ASearchMovesItsQueriesAndItsResults) {
  const Matrix<float> base = noise(3000, 40), queries = noise(100, 40, 2);
  for (const Metric metric : {Metric::l2, Metric::cosine, Metric::dot}) {
    const SearchIndex index(base, {metric, {.target = GetParam()}});
    NearestResult found;
    const DeviceUsage top = usage_of([&] { found = index.search(queries, {.k = 7}); });
    EXPECT_LE(top.uploaded + top.downloaded, 1.1 * (bytes_of(queries) + 16 * std::ssize(found.indices.values)));
    EXPECT_LE(top.transfers, 8);
    WithinResult pairs;
    const DeviceUsage near = usage_of([&] { pairs = index.within(queries, found.distances(0, 1)); });
    EXPECT_LE(near.uploaded + near.downloaded, 1.1 * (bytes_of(queries) + 16 * std::ssize(pairs.indices)));
    EXPECT_LE(near.transfers, 8);
  }
}

TEST_P(Transfers, EqualRowsAreSearchedThereThoughEveryPairIsMarked) {
  Matrix<float> base = noise(2500, 20);
  for (int64_t row = 3; row < base.rows; ++row) std::copy_n(&base(row % 3, 0), base.cols, &base(row, 0));
  const MatrixView queries(base.values.data(), 9, base.cols);
  const SearchIndex index(base, {.execution = {.target = GetParam()}});
  NearestResult found;
  EXPECT_LT(usage_of([&] { found = index.search(queries, {.k = 2}); }).downloaded, 1000);
  EXPECT_EQ(found.indices, nearest(base, queries, {.k = 2}).indices);
  EXPECT_EQ(index.within(queries, 0).indices, within(base, queries, 0).indices);
}

TEST_P(Transfers, DistancesAndKlSendEachOperandOnce) {
  const Matrix<float> a = noise(300, 20), b = noise(300, 20, 2);
  const Execution execution{.target = GetParam()};
  new_queue().wait();  // A device that starts is probed.
  const DeviceUsage distances = usage_of([&] { pairwise_distances(a, b, {.execution = execution}); });
  EXPECT_EQ(distances.uploaded, bytes_of(a) + bytes_of(b));
  EXPECT_EQ(distances.downloaded, 8 * a.rows * b.rows);
  const MatrixView p(a.values.data(), 3, 2000), q(b.values.data(), 3, 2000);
  EXPECT_LT(usage_of([&] { kl_divergence(p, q, {.logits = true, .execution = execution}); }).uploaded,
            bytes_of(a) + bytes_of(b) + 1000);
}

TEST_P(Transfers, TheBuildingBlocksRunOnTheDevice) {
  const Matrix<float> data = noise(20000, 5), centers = noise(7, 5, 2);
  const Execution execution{.target = GetParam()};
  AssignResult assigned;
  EXPECT_GE(usage_of([&] { assigned = assign(data, centers, {.execution = execution}); }).uploaded, bytes_of(data));
  EXPECT_GE(usage_of([&] { aggregate(data, assigned.labels, 7, {.execution = execution}); }).uploaded, bytes_of(data));
  std::vector<uint8_t> codes(data.rows);
  EXPECT_GE(usage_of([&] { encode(data, centers, 1, codes, {.execution = execution}); }).uploaded, bytes_of(data));
  EXPECT_TRUE(std::ranges::equal(codes, assigned.labels));
  std::vector<int64_t> sums(data.rows);
  const DeviceUsage scan = usage_of([&] { inclusive_scan(assigned.labels, sums, {.execution = execution}); });
  EXPECT_EQ(sums.back(), std::reduce(assigned.labels.begin(), assigned.labels.end()));
  EXPECT_GE(scan.downloaded, 8 * data.rows);
  EXPECT_LT(scan.uploaded, 9 * data.rows);
}

}  // namespace
}  // namespace nearkit::test
