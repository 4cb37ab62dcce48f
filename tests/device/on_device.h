// Runs a suite on each GPU target, beside the CPU.
#pragma once

#include <gtest/gtest.h>

#include <random>

#include "../required_targets.h"
#include "nearkit/nearkit.h"
#include "runtime/device/queue.h"
#include "runtime/target.h"

namespace nearkit::test {

class OnDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    for (const TargetInfo& target : targets()) {
      if (target.name == GetParam() && !target.available) skip_or_fail(target.name, target.description);
    }
  }

  static detail::Device& device() { return *detail::named_target(GetParam()).device; }

  /// What a call would work through, without a limit.
  static detail::Queue new_queue() { return {detail::named_target(GetParam()), 0}; }

  /// What crosses the bus during the call, and the most that is allocated.
  template <class F>
  static detail::DeviceUsage usage_of(const F& call) {
    device().reset_most_allocated();
    const detail::DeviceUsage before = device().usage();
    call();
    const detail::DeviceUsage after = device().usage();
    EXPECT_EQ(after.allocated, before.allocated);
    return {after.uploaded - before.uploaded,        after.downloaded - before.downloaded,
            after.transfers - before.transfers,      0,
            after.most_allocated - before.allocated, after.allocations - before.allocations};
  }

  /// Fits on the device, and expects the bits of the CPU, which has no memory limit.
  static detail::DeviceUsage expect_as_on_cpu(const MatrixView& data, int64_t k, KMeansOptions options) {
    KMeansResult fit;
    options.execution.target = GetParam();
    const detail::DeviceUsage usage = usage_of([&] { fit = kmeans(data, k, options); });
    options.execution = {.target = "auto"};
    const KMeansResult expected = kmeans(data, k, options);
    EXPECT_EQ(fit.target, GetParam());
    EXPECT_TRUE(fit.labels == expected.labels);
    EXPECT_TRUE(fit.centers.values == expected.centers.values);
    EXPECT_EQ(fit.counts, expected.counts);
    EXPECT_EQ(fit.scores, expected.scores);
    EXPECT_EQ(fit.warnings, expected.warnings);
    return usage;
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a class.
#define NEARKIT_ON_DEVICES(Suite) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("opencl", "cuda"), [](const auto& one) { return one.param; })
#define NEARKIT_DEVICE_SUITE(Suite) \
  class Suite : public OnDevice {}; \
  NEARKIT_ON_DEVICES(Suite)
// NOLINTEND(bugprone-macro-parentheses)

/// Multiples of 2^-23 from 0 to 1.
inline Matrix<float> noise(int64_t rows, int64_t cols, unsigned seed = 1) {
  Matrix<float> values{rows, cols, std::vector<float>(rows * cols)};
  std::mt19937 random(seed);
  for (float& value : values.values) value = static_cast<float>(random() >> 9) * 0x1p-23F;
  return values;
}

inline int64_t bytes_of(const Matrix<float>& matrix) { return 4 * std::ssize(matrix.values); }

}  // namespace nearkit::test
