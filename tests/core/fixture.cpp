#include "fixture.h"

#include <cmath>
#include <limits>

#include "../required_targets.h"

namespace nearkit::test {
namespace {

const std::vector<TargetInfo>& all_targets() {
  static const std::vector<TargetInfo> list = targets();
  return list;
}

const TargetInfo& info_of(const std::string& name) {
  return *std::ranges::find(all_targets(), name, &TargetInfo::name);
}

void expect_same_clusters(const KMeansResult& actual, const KMeansResult& expected) {
  EXPECT_EQ(actual.iterations, expected.iterations);
  EXPECT_EQ(actual.converged, expected.converged);
  EXPECT_EQ(actual.centers.rows, expected.centers.rows);
  EXPECT_TRUE(same(actual.centers.values, expected.centers.values));
  EXPECT_TRUE(same(actual.labels, expected.labels));
  EXPECT_TRUE(same(actual.counts, expected.counts));
  EXPECT_EQ(std::ssize(actual.scores), actual.iterations + 1);
}

void expect_near_scores(const KMeansResult& actual, const KMeansResult& expected, double allowance) {
  for (size_t i = 0; i < std::min(actual.scores.size(), expected.scores.size()); ++i) {
    EXPECT_NEAR(actual.scores[i], expected.scores[i], 1e-9 * expected.scores[i] + allowance) << "score " << i;
  }
}

}  // namespace

std::vector<std::string> target_names(std::optional<TargetKind> kind) {
  std::vector<std::string> names;
  for (const TargetInfo& target : all_targets()) {
    // "cuda" runs this wherever it can.
    if (target.name == "cuda-sm80") continue;
    if (!kind || target.kind == *kind) names.push_back(target.name);
  }
  return names;
}

std::string name_of_case(const testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::ranges::replace_if(name, [](char c) { return c == '-' || c == ':'; }, '_');
  return name;
}

double underflow_allowance(const std::vector<double>& weights) {
  if (weights.empty()) return 0;
  return 4 * static_cast<double>(weights.size()) * std::max(1.0, std::ranges::max(weights)) *
         std::numeric_limits<double>::denorm_min();
}

void OnTarget::SetUp() {
  if (!info_of(GetParam()).available) skip_or_fail(GetParam(), info_of(GetParam()).description);
}

bool OnTarget::is_gpu() { return info_of(GetParam()).kind == TargetKind::gpu; }

void OnTarget::for_problems(int count, int64_t work, const std::function<void(const Problem&)>& check) {
  for (int seed = 0; seed < scaled(count) && !HasFailure(); ++seed) {
    const Problem problem = make_problem(seed, scaled(work));
    SCOPED_TRACE(problem.description);
    EXPECT_NO_THROW(check(problem));
  }
}

KMeansResult OnTarget::fit(const MatrixView& data, int64_t k, KMeansOptions options) {
  options.execution.target = GetParam();
  return kmeans(data, k, options);
}

AssignResult OnTarget::label(const MatrixView& data, const MatrixView& centers, AssignOptions options) {
  options.execution.target = GetParam();
  return assign(data, centers, options);
}

testing::AssertionResult OnTarget::agree(double actual, double expected, double allowance) {
  if (std::abs(actual - expected) <= allowance) return testing::AssertionSuccess();
  return testing::AssertionFailure() << actual << " in place of " << expected;
}

void OnTarget::expect_same_fit(const KMeansResult& actual, const KMeansResult& expected) {
  expect_same_clusters(actual, expected);
  EXPECT_TRUE(agree(actual.inertia, expected.inertia));
  EXPECT_EQ(actual.warnings, expected.warnings);
  EXPECT_TRUE(same(actual.scores, expected.scores));
}

KMeansResult OnTarget::expect_lloyd(const Table& data, const Table& start, const std::vector<double>& weights,
                                    KMeansOptions options, const MatrixView& stored) {
  options.initial_centers = start;
  options.weights = weights;
  KMeansResult actual = fit(stored.data() == nullptr ? data : stored, start.rows, options);
  const KMeansResult expected = oracle::lloyd(data, start, weights, options);
  expect_same_clusters(actual, expected);
  EXPECT_TRUE(agree(actual.inertia, expected.inertia, underflow_allowance(weights)));
  expect_near_scores(actual, expected, 1e-310);
  return actual;
}

}  // namespace nearkit::test
