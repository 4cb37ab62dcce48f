// Runs a suite once for each target, and compares results.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <optional>

#include "samples.h"

namespace nearkit::test {

class OnTarget : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  [[nodiscard]] static bool is_gpu();
  [[nodiscard]] static Execution execution(int threads = 0) { return {.threads = threads, .target = GetParam()}; }

  /// A GPU may be emulated, and then is slow, so it gets fewer and smaller cases. So does a cross build.
  [[nodiscard]] static int64_t scaled(int64_t on_cpu) {
    return is_gpu() || NEARKIT_EMULATED ? (on_cpu + 7) / 8 : on_cpu;
  }

  /// Calls `check` on seeded problems, up to the first that fails.
  static void for_problems(int count, int64_t work, const std::function<void(const Problem&)>& check);

  /// The public calls, on this target.
  static KMeansResult fit(const MatrixView& data, int64_t k, KMeansOptions options = {});
  static AssignResult label(const MatrixView& data, const MatrixView& centers, AssignOptions options = {});

  /// Whether two distances or sums of them are equal, or differ by no more than the allowance.
  static testing::AssertionResult agree(double actual, double expected, double allowance = 0);

  /// Compares with a fit by the library, scores and all.
  static void expect_same_fit(const KMeansResult& actual, const KMeansResult& expected);

  /// Fits from these centers, and compares with the oracle. Returns the fit.
  static KMeansResult expect_lloyd(const Table& data, const Table& start, const std::vector<double>& weights,
                                   KMeansOptions options, const MatrixView& stored = {});
};

/// The names of all targets, or of one kind.
std::vector<std::string> target_names(std::optional<TargetKind> kind);
std::string name_of_case(const testing::TestParamInfo<std::string>& info);

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a class.
#define NEARKIT_SUITE_ON(Suite, kind) \
  class Suite : public OnTarget {};   \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(target_names(kind)), name_of_case)
// NOLINTEND(bugprone-macro-parentheses)
#define NEARKIT_SUITE(Suite) NEARKIT_SUITE_ON(Suite, std::nullopt)
#define NEARKIT_CPU_SUITE(Suite) NEARKIT_SUITE_ON(Suite, TargetKind::cpu)

/// Names the first difference, where GoogleTest would print only the first few elements.
template <class T>
testing::AssertionResult same(const std::vector<T>& actual, const std::vector<T>& expected) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " elements in place of " << expected.size();
  }
  const auto [a, e] = std::ranges::mismatch(actual, expected);
  if (a == actual.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "element " << a - actual.begin() << " is " << *a << " in place of " << *e;
}

/// What a sum over the rows can lose where weight * distance underflows, even with the largest weight scaled to 1.
double underflow_allowance(const std::vector<double>& weights);

/// The message of the E that the call throws.
template <class E = InvalidInput>
std::string message_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const E& error) {
    return error.what();
  }
  return "nothing was thrown";
}

inline std::vector<double> sorted(std::vector<double> values) {
  std::ranges::sort(values);
  return values;
}

}  // namespace nearkit::test
