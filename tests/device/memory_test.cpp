// The device's peak, with spares and kernels' temporaries, keeps within the memory limit in every job.
#include <algorithm>

#include "kernels/prepare.h"
#include "on_device.h"
#include "runtime/device/array.h"

namespace nearkit::test {
namespace {

class DeviceMemory : public OnDevice {
 protected:
  /// Runs the job at the least limit that it asks for, and at some larger ones. Under a small one it may keep to the
  /// host.
  static void expect_within_limits(const std::string& name, const std::function<void(const Execution&)>& job) {
    SCOPED_TRACE(name);
    Execution execution{.threads = 1, .target = GetParam(), .memory = 1};
    int64_t most = 0;
    for (int runs = 0; runs < 3 || (most == 0 && runs < 8);) {
      try {
        const int64_t peak = usage_of([&] { job(execution); }).most_allocated;
        EXPECT_LE(peak, execution.memory);
        most = std::max(most, peak);
        execution.memory = ++runs == 1 ? execution.memory * 3 / 2 : std::max<int64_t>(2 * execution.memory, 6 << 20);
      } catch (const InvalidInput& error) {
        ASSERT_GT(error.needed_bytes(), execution.memory) << error.what();
        execution.memory = error.needed_bytes();
      }
    }
    EXPECT_GT(most, 0) << "the job never used the device";
  }

  static std::vector<int32_t> labels_of(int64_t rows, int32_t k) {
    std::vector<int32_t> labels(rows);
    for (int32_t row = 0; row < rows; ++row) labels[row] = row % k;
    return labels;
  }
};
NEARKIT_ON_DEVICES(DeviceMemory);

TEST_P(DeviceMemory, AKernelsTemporariesAreCounted) {
  using namespace detail;
  Queue queue = new_queue();
  const DeviceArray values(queue, noise(100, 1).values), largest(queue, ElementType::int64, 1);
  const DeviceArray finest(queue, ElementType::int64, 1);
  const auto allocations_in_a_call = [&] {
    const int64_t before = device().usage().allocations;
    Kernel<kernels::ValueRange>(queue.target(),
                                ElementType::float32)({values.matrix(1, 100), largest.view({}), finest.view({})});
    return device().usage().allocations - before;
  };
  EXPECT_GT(allocations_in_a_call(), 0);
  EXPECT_EQ(allocations_in_a_call(), 0) << "the queue keeps them as spares";
}

TEST_P(DeviceMemory, SeedingWithManyCandidates) {
  const KMeansOptions options{.candidates = 32, .max_iter = 0, .execution = {.threads = 1, .memory = 4 << 20}};
  for (const int64_t cols : {16, 17})
    EXPECT_LE(expect_as_on_cpu(noise(4096, cols), 3, options).most_allocated, 4 << 20);
}

TEST_P(DeviceMemory, KMeans) {
  for (const int64_t cols : {3, 20}) {
    // Weights of many sizes need many limbs, and a start far away leaves a cluster empty.
    Matrix<float> data = noise(3000, cols), start = noise(3, cols, 2);
    std::vector<double> weights(data.rows, 1);
    weights[5] = 0x1p-200;
    start(2, 0) = -50;
    expect_within_limits("seeded", [&](const Execution& execution) {
      kmeans(data, 3, {.candidates = 32, .max_iter = 1, .execution = execution});
    });
    expect_within_limits("weighted", [&](const Execution& execution) {
      kmeans(data, 3,
             {.initial_centers = start,
              .max_iter = 1,
              .weights = weights,
              .metric = Metric::cosine,
              .execution = execution});
    });
  }
}

TEST_P(DeviceMemory, Batch) {
  const Matrix<float> data = noise(6 * 300, 20);
  std::vector<KMeansProblem> problems;
  for (int64_t first = 0; first < data.rows; first += 300) problems.push_back({MatrixView(&data(first, 0), 300, 20)});
  expect_within_limits("batch",
                       [&](const Execution& on) { kmeans_batch(problems, 6, {.max_iter = 1, .execution = on}); });
}

TEST_P(DeviceMemory, BuildingBlocks) {
  const Matrix<float> data = noise(5000, 20), centers = noise(7, 20, 2);
  const std::vector<int32_t> labels = labels_of(data.rows, 7);
  std::vector<double> sums(data.values.size());
  std::vector<float> rows(data.values.size());
  expect_within_limits("assign", [&](const Execution& on) { assign(data, centers, {.execution = on}); });
  expect_within_limits("aggregate", [&](const Execution& on) { aggregate(data, labels, 7, {.execution = on}); });
  expect_within_limits("scan", [&](const Execution& on) { inclusive_scan(data.values, sums, {.execution = on}); });
  expect_within_limits("gather", [&](const Execution& on) { gather_rows(data, labels, rows, {.execution = on}); });
  expect_within_limits("reconstruct",
                       [&](const Execution& on) { reconstruct(data, centers, rows, {.execution = on}); });
}

TEST_P(DeviceMemory, Neighbors) {
  const Matrix<float> base = noise(3000, 20), queries = noise(100, 20, 2), places = noise(3000, 2),
                      asked = noise(500, 2, 2);
  expect_within_limits("nearest", [&](const Execution& on) { nearest(base, queries, {.k = 5, .execution = on}); });
  expect_within_limits("index", [&](const Execution& on) {
    static_cast<void>(SearchIndex(base, {.execution = on}).search(queries, {.k = 5, .execution = on}));
  });
  expect_within_limits("within", [&](const Execution& on) { within(base, queries, 1.5, {.execution = on}); });
  expect_within_limits("tree", [&](const Execution& on) { nearest(places, asked, {.k = 30, .execution = on}); });
  for (const int64_t cols : {1, 40}) {
    const Matrix<float> values = noise(places.rows, cols, 3);
    expect_within_limits("interpolate",
                         [&](const Execution& on) { interpolate(places, values, asked, {.execution = on}); });
  }
  expect_within_limits("vote", [&](const Execution& on) {
    const std::vector<int32_t> classes = labels_of(places.rows, 4);
    interpolate(places, MatrixView(classes.data(), places.rows, 1), asked,
                {.mode = InterpolateMode::majority, .execution = on});
  });
  for (const auto& [rows, others] : {std::pair(100, 1), std::pair(1, 100), std::pair(100, 100)}) {
    expect_within_limits("pairwise", [&, a = noise(rows, 20), b = noise(others, 20)](const Execution& on) {
      pairwise_distances(a, b, {.metric = Metric::cosine, .execution = on});
    });
  }
}

TEST_P(DeviceMemory, ASearchCountsTheRunsOfAnIndexThatItSends) {
  // The index was built under a limit too small for a copy on the device, and with few queries a run is long.
  const Matrix<float> base = noise(8192, 256), query = noise(1, 256, 2);
  const SearchIndex index(base, {.execution = {.threads = 1, .target = GetParam(), .memory = 30 << 20}});
  int64_t most = 0;
  for (int64_t limit = 1 << 20; limit < 20 << 20; limit += limit / 2) {
    const Execution execution{.threads = 1, .memory = limit};
    try {
      const int64_t peak =
          usage_of([&] { static_cast<void>(index.search(query, {.k = 3, .execution = execution})); }).most_allocated;
      EXPECT_LE(peak, limit);
      most = std::max(most, peak);
    } catch (const InvalidInput& error) {
      EXPECT_GT(error.needed_bytes(), limit);
    }
  }
  EXPECT_GT(most, 1 << 20);
}

TEST_P(DeviceMemory, Models) {
  const Matrix<float> data = noise(2000, 20);
  for (const int32_t kinds : {2, 100}) {
    const PerLabelModel model = train(data, labels_of(data.rows, kinds), kinds == 2 ? 40 : 1, {.max_iter = 0}).model;
    expect_within_limits("predict", [&](const Execution& on) {
      predict(model, MatrixView(data.values.data(), 500, data.cols), {.probabilities = true, .execution = on});
    });
  }
  expect_within_limits(
      "train", [&](const Execution& on) { train(data, labels_of(data.rows, 2), 2, {.max_iter = 1, .execution = on}); });
}

TEST_P(DeviceMemory, Codebooks) {
  const Matrix<float> data = noise(1000, 8);
  expect_within_limits("codebooks",
                       [&](const Execution& on) { train_codebooks(data, 2, 4, {.max_iter = 1, .execution = on}); });
  std::vector<uint8_t> codes(2 * data.rows);
  expect_within_limits("encode",
                       [&](const Execution& on) { encode(data, noise(2 * 4, 4), 2, codes, {.execution = on}); });
  expect_within_limits("hierarchical", [&](const Execution& on) {
    kmeans(data, 9, {.init = Init::hierarchical, .max_iter = 1, .execution = on});
  });
}

TEST_P(DeviceMemory, KlDivergence) {
  for (const int64_t cols : {2, 3000}) {
    const Matrix<float> p = noise(600 / cols + 1, cols), q = noise(p.rows, cols, 2);
    std::vector<double> gradient(p.values.size());
    for (const bool logits : {false, true}) {
      expect_within_limits(logits ? "logits" : "plain", [&](const Execution& on) {
        kl_divergence(p, q, {.symmetric = true, .logits = logits, .gradient = std::span(gradient), .execution = on});
      });
    }
  }
}

TEST_P(DeviceMemory, Quantize) {
  std::vector<uint8_t> pixels(200 * 200 * 3);
  std::ranges::generate(pixels, [random = std::mt19937(1)]() mutable { return static_cast<uint8_t>(random()); });
  expect_within_limits("quantize", [&](const Execution& on) {
    quantize({pixels.data(), 200, 200}, 4, {.max_iter = 1, .execution = on});
  });
}

}  // namespace
}  // namespace nearkit::test
