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
    for (const Methods& methods : {Methods{}, Methods{.screen = ScreenKind::bytes}, Methods{.bytes = false},
                                   Methods{.screen = ScreenKind::differences}}) {
      const KMeansResult fit = detail::kmeans(data, 70, options, methods);
      EXPECT_TRUE(fit.labels == expected.labels);
      EXPECT_EQ(fit.scores, expected.scores);
    }
  }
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

TEST_P(DeviceMethods, ChunksMayBeShorterThanAWordOfMarks) {
  const Matrix<float> data = noise(22, 1000);
  KMeansOptions options{.max_iter = 1, .execution = {.threads = 1, .target = GetParam(), .memory = 1}};
  for (bool refused = true; refused;) {
    try {
      // Each of the 6 chunks takes at least 4 transfers in each of 3 rounds and 2 passes.
      EXPECT_GT(expect_as_on_cpu(data, 4, options).transfers, 6 * 4 * 5);
      refused = false;
    } catch (const InvalidInput& error) {
      ASSERT_GT(error.needed_bytes(), options.execution.memory);
      options.execution.memory = error.needed_bytes();
    }
  }
}

}  // namespace
}  // namespace nearkit::test
