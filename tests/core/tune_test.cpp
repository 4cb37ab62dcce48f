// The tuner's decisions, on workloads whose times are made up.
#include "jobs/tune/tune.h"

#include <random>

#include "fixture.h"
#include "runtime/profile.h"

namespace nearkit::test {
namespace {

using namespace detail;

using Model = std::function<double(const Tuning&)>;

const Tuning& defaults() { return default_tuning(0); }

/// Each run is slower than the model by a random share of up to `noise`.
Workload made_up(ShapeKind kind, const Model& model, double noise = 0.01, uint32_t seed = 1) {
  return {"kmeans", kind, [=, random = std::mt19937(seed)](const Execution& execution) mutable {
            return model(ProfileState::of(execution.profile)->tuning) *
                   (1 + noise * static_cast<double>(random()) * 0x1p-32);
          }};
}

TuneResult tune_on(const std::vector<Workload>& workloads, const Tuning& start = defaults(),
                   const Tuning& measured = defaults(), double seconds = 1000) {
  const TuneOptions options{.seconds = seconds,
                            .execution = {.target = "baseline", .profile = ProfileState::make({0, start})}};
  Context context(options.execution, "tuning");
  return tune(context, workloads, measured, options);
}

const Tuning& found(const TuneResult& result, ShapeKind kind) {
  return ProfileState::of(result.profile)->for_kind(kind);
}

Model best_at(int64_t block_bytes) {
  return [=](const Tuning& tuning) { return 1 + std::abs(std::log2(tuning.block_bytes) - std::log2(block_bytes)) / 5; };
}

TEST(Tuner, GivesEachKindItsOwnBest) {
  const int64_t usual = defaults().block_bytes;
  const TuneResult result =
      tune_on({made_up(ShapeKind::wide_few, best_at(usual / 4)), made_up(ShapeKind::wide_many, best_at(usual * 2))});
  EXPECT_EQ(found(result, ShapeKind::wide_few).block_bytes, usual / 4);
  EXPECT_EQ(found(result, ShapeKind::wide_many).block_bytes, usual * 2);
  EXPECT_EQ(found(result, ShapeKind::narrow_few), defaults());
  EXPECT_EQ(result.outcomes[0].change, text("block_bytes ", usual / 4));
  EXPECT_NEAR(result.outcomes[0].rival_seconds / result.outcomes[0].seconds, 1.4, 0.02);
  EXPECT_TRUE(result.warnings.empty());
}

TEST(Tuner, ChangesNothingOnNoiseAloneAndSaysSo) {
  int changed = 0, warned = 0;
  for (uint32_t seed = 0; seed < 100; ++seed) {
    const TuneResult result = tune_on({made_up(ShapeKind::wide_few, [](const Tuning&) { return 1.0; }, 2, seed)});
    changed += found(result, ShapeKind::wide_few) != defaults() ? 1 : 0;
    warned += static_cast<int>(result.warnings.size());
  }
  EXPECT_LE(changed, 2);
  EXPECT_GE(warned, 90);
}

TEST(Tuner, DropsAStartThatLosesEvenWithNoTimeToSearch) {
  Tuning start = defaults();
  start.block_bytes /= 8;
  start.run_rows /= 2;
  const TuneResult result =
      tune_on({made_up(ShapeKind::wide_few, best_at(defaults().block_bytes))}, start, defaults(), 0);
  EXPECT_EQ(found(result, ShapeKind::wide_few).block_bytes, defaults().block_bytes);
  EXPECT_EQ(found(result, ShapeKind::wide_few).run_rows, start.run_rows) << "it is another job's";
}

TEST(Tuner, KeepsMeasuredCostsUnlessTheyLose) {
  Tuning measured = defaults();
  measured.cost_byte_column *= 2;
  for (const double slowdown : {1.0, 1.2}) {
    const Model model = [&](const Tuning& tuning) {
      return tuning.cost_byte_column == defaults().cost_byte_column ? 1 : slowdown;
    };
    const TuneResult result = tune_on({made_up(ShapeKind::wide_few, model)}, defaults(), measured);
    EXPECT_EQ(found(result, ShapeKind::narrow_few), slowdown > 1 ? defaults() : measured);
  }
}

TEST(Tuner, ItsProfileGivesTheSameBits) {
  Matrix<float> rows{400, 20, std::vector<float>(8000)};
  std::ranges::generate(rows.values,
                        [random = std::minstd_rand(1)]() mutable { return static_cast<float>(random() % 100); });
  const TuneResult result = tune({.job = TuneJob::kmeans, .data = rows, .k = 5, .seconds = 0.01});
  ASSERT_EQ(result.outcomes.size(), 1U);
  EXPECT_EQ(result.outcomes[0].kind, "wide-few");
  EXPECT_EQ(kmeans(rows, 5, {.execution = {.profile = result.profile}}).centers, kmeans(rows, 5).centers);
  EXPECT_THROW(tune({.data = rows}), InvalidInput);
  EXPECT_THROW(tune({.seconds = NAN}), InvalidInput);
}

TEST(Profiles, ACallTakesTheParametersOfItsKind) {
  ProfileState state{0, defaults()};
  (state.kinds[ShapeKind::wide_few] = defaults()).run_rows = 77;
  const Execution execution{.target = "baseline", .profile = ProfileState::make(state)};
  Context context(execution, "test");
  context.tune_for(shape_kind(1000, 17, 128));
  EXPECT_EQ(context.target().tuning().run_rows, 77);
  context.tune_for(shape_kind(1000, 17, 129));
  EXPECT_EQ(context.target().tuning(), defaults());
}

}  // namespace
}  // namespace nearkit::test
