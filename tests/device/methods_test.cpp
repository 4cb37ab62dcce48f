// The device's own methods give the bits of the CPU.
#include "jobs/kmeans/kmeans.h"
#include "on_device.h"

namespace nearkit::test {
namespace {

using detail::Methods;
using detail::ScreenKind;

NEARKIT_DEVICE_SUITE(DeviceMethods);

TEST_P(DeviceMethods, EveryScreenFitsAsTheCpuDoes) {
  // Small integers make many ties, which no screen can settle.
  for (const bool ties : {false, true}) {
    Matrix<float> data = noise(700, 21);
    for (float& value : data.values) value = ties ? std::floor(2 * value) : value;
    KMeansOptions options{.init = Init::random, .max_iter = 2};
    const KMeansResult expected = kmeans(data, 70, options);
    options.execution.target = GetParam();
    for (const Methods& methods : {Methods{.screen = ScreenKind::bytes}, Methods{.bytes = false}}) {
      const KMeansResult fit = detail::kmeans(data, 70, options, methods);
      EXPECT_TRUE(fit.labels == expected.labels);
      EXPECT_EQ(fit.scores, expected.scores);
    }
  }
}

TEST_P(DeviceMethods, TheTunerTriesItsSchedulesAndChangesNoBit) {
  const Matrix<float> data = noise(200, 20);
  const TuneResult tuned = tune({.job = TuneJob::kmeans, .data = data, .k = 6, .execution = {.target = GetParam()}});
  EXPECT_EQ(tuned.target, GetParam());
  // OpenCL has no alternatives.
  EXPECT_EQ(tuned.candidates.empty(), GetParam() == "opencl");
  for (const TuneTrial& trial : tuned.candidates) EXPECT_NE(trial.change.find("marks"), std::string::npos);
  expect_as_on_cpu(data, 6, {.max_iter = 2, .execution = {.profile = tuned.profile}});
}

TEST_P(DeviceMethods, ScreenedSeedingTakesAnyScaleAndWeights) {
  for (const float scale : {0x1p-70F, 1.0F, 0x1p60F}) {
    Matrix<float> data = noise(1100, 19);
    std::vector<double> weights(data.rows);
    for (int64_t row = 0; row < data.rows; ++row) {
      // Two groups that products cannot see into, and weights from 0 to beyond the range of float32.
      data(row, 0) += scale == 1 && row % 3 == 0 ? 3000 : 0;
      weights[row] = row % 11 == 0 ? 0 : std::ldexp(1.0, row % 7 == 0 ? -200 : -static_cast<int>(row % 5));
    }
    for (float& value : data.values) value *= scale;
    expect_as_on_cpu(data, 20, {.max_iter = 0, .weights = weights});
  }
}

TEST_P(DeviceMethods, ListsMayBeLongerThanTheirArrays) {
  // Every row is as near to nearly every center as the 8 bits can tell, and as near to nearly every candidate.
  for (const int64_t cols : {3, 24}) {
    Matrix<float> data = noise(400, cols);
    for (int64_t row = 0; row < data.rows; ++row) {
      for (int64_t col = 0; col < cols; ++col)
        data(row, col) = (row % 100 == 0 ? -1e7F : 1e6F) + std::floor(64 * data(row, col)) / 16;
    }
    expect_as_on_cpu(data, 40, {.max_iter = 4, .min_improvement = 0});
  }
}

TEST_P(DeviceMethods, AFitRunsInTheLeastMemoryThatItAsksFor) {
  const Matrix<float> data = noise(150, 300);
  for (const int64_t k : {4, 7}) {
    KMeansOptions options{.max_iter = 1, .execution = {.threads = 1, .target = GetParam(), .memory = 1}};
    for (bool refused = true; refused;) {
      try {
        EXPECT_LE(expect_as_on_cpu(data, k, options).most_allocated, options.execution.memory);
        refused = false;
      } catch (const InvalidInput& error) {
        ASSERT_GT(error.needed_bytes(), options.execution.memory);
        options.execution.memory = error.needed_bytes();
      }
    }
  }
}

TEST_P(DeviceMethods, ACheckpointPassesBetweenTheDeviceAndTheCpu) {
  const Matrix<float> data = noise(500, 20), weights = noise(data.rows, 1, 2);
  const KMeansOptions plain{.n_init = 2, .max_iter = 4, .min_improvement = 0, .weights = weights.values};
  const KMeansResult expected = kmeans(data, 9, plain);
  const std::string cpu = "auto";
  for (const auto& [first, second] : {std::pair(cpu, GetParam()), std::pair(GetParam(), cpu)}) {
    std::vector<std::string> states;
    KMeansOptions options = plain;
    options.execution.target = first;
    options.checkpoint = {.save = [&](std::string_view state) { states.emplace_back(state); }, .every_seconds = 0};
    kmeans(data, 9, options);
    ASSERT_GT(states.size(), 12);
    options.execution.target = second;
    for (const std::string& state : states) {
      options.checkpoint = {.saved = state};
      const KMeansResult fit = kmeans(data, 9, options);
      EXPECT_TRUE(fit.labels == expected.labels);
      EXPECT_EQ(fit.scores, expected.scores);
    }
  }
}

}  // namespace
}  // namespace nearkit::test
