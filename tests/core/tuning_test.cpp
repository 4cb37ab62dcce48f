// No parameter and no alternative schedule may change a bit.
#include <set>

#include "fixture.h"
#include "kernels/kernel.h"
#include "kernels/screens.h"
#include "runtime/profile.h"
#include "tree/batch.h"

namespace nearkit::test {
namespace {

using namespace detail;

NEARKIT_CPU_SUITE(Tunings);

std::vector<const KernelRow*> alternatives() {
  std::vector<const KernelRow*> found;
  for (const KernelRows* rows : {&table::nearest_narrow, &table::nearest_wide, &table::scores_wide}) {
    for (const KernelRow& row : rows->rows) {
      if (!row.alternative.empty()) found.push_back(&row);
    }
  }
  return found;
}

/// The first two are the ends of every range.
Tuning random_tuning(Target target, int turn) {
  Dice dice(turn);
  Tuning tuning = target.tuning();
  for (const TuningParameter& parameter : tuning_parameters()) {
    const int64_t any = std::max(dice.between(1, parameter.most) >> dice.between(0, 6), parameter.least);
    tuning.*parameter.value = turn == 0 ? parameter.least : turn == 1 ? parameter.most : any;
  }
  for (const KernelRow* row : alternatives()) {
    if (row->target == target.index || dice.between(0, 1) == 0)
      tuning.schedules[std::string(row->group)] = row->alternative;
  }
  return tuning;
}

TEST_P(Tunings, ChangeNoBit) {
  int turn = 0;
  for_problems(60, 3'000'000, [&](const Problem& p) {
    const Target target = named_target(GetParam());
    Execution tuned = execution(p.threads);
    tuned.profile = ProfileState::make({target.index, random_tuning(target, turn++ % 7)});
    KMeansOptions options{.max_iter = 4, .weights = p.weights, .metric = p.metric, .execution = tuned};
    const KMeansResult actual = kmeans(p.stored.view(), p.centers.rows, options);
    options.execution = {};
    expect_same_fit(actual, fit(p.stored.view(), p.centers.rows, options));

    const int64_t k = std::min<int64_t>(3, p.data.rows);
    EXPECT_TRUE(same(nearest(p.stored.view(), p.centers, {k, p.metric, tuned}).indices.values,
                     oracle::nearest(p.data, p.centers, k, p.metric).indices.values));
  });
}

TEST(Profiles, ChooseTheAlternativeRow) {
  for (const KernelRow& row : table::nearest_wide.rows) {
    if (row.alternative.empty()) continue;
    Tuning tuning = default_tuning(row.target);
    const auto shape = [&] {
      const CompiledKernel kernel(table::nearest_wide, {row.target, nullptr, &tuning}, row.type);
      return std::to_string(kernel.parameter("tile")) + "x" + std::to_string(kernel.parameter("panel"));
    };
    tuning.schedules[std::string(row.group)] = "one that this build lacks";
    EXPECT_NE(shape(), row.alternative);
    tuning.schedules[std::string(row.group)] = row.alternative;
    EXPECT_EQ(shape(), row.alternative);
  }
}

TEST_P(Tunings, TheTilesOfATreeFollowTheTargetsCosts) {
  const auto pair_cycles = [](int64_t cost) {
    ProfileState state{.target = find_target(GetParam())};
    state.tuning = default_tuning(state.target);
    state.tuning.cost_exact_column = cost;
    const Execution tuned{.target = GetParam(), .profile = ProfileState::make(state)};
    return Tiling(Context(tuned, "test"), 1000, 1, 1).pair_cycles;
  };
  EXPECT_DOUBLE_EQ(pair_cycles(750), 3 * pair_cycles(250));
}

}  // namespace
}  // namespace nearkit::test
