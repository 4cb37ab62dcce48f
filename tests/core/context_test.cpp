// What a job that runs within another shares with it.
#include "runtime/context.h"

#include <thread>

#include "fixture.h"
#include "runtime/large_vector.h"
#include "runtime/profile.h"

namespace nearkit::test {
namespace {

using namespace detail;

TEST(InnerContext, HasItsParentsTuningAndWarningsAndItsOwnMemory) {
  const Target baseline = named_target("baseline");
  Tuning tuning = baseline.tuning();
  tuning.run_rows = 77;
  const Execution execution{
      .threads = 3, .target = "baseline", .memory = 100, .profile = ProfileState::make({baseline.index, tuning})};
  Context outer(execution, "outer");
  outer.require_memory(60);
  Context inner(outer, {.threads = 2, .memory = outer.memory_left()});
  EXPECT_EQ(inner.workers(), 2);
  EXPECT_EQ(inner.target().tuning().run_rows, 77);
  inner.require_memory(40);
  EXPECT_THROW(inner.require_memory(1), InvalidInput);
  EXPECT_EQ(outer.memory_left(), 40);
  inner.warn("from within");
  EXPECT_EQ(outer.warnings(), std::vector<std::string>{"from within"});
}

TEST(InnerContext, ReachesTheCallbackOnlyFromTheCallingThread) {
  std::vector<std::string> stages;
  const Execution execution{.progress = [&](const Progress& progress) {
    stages.emplace_back(progress.stage);
    return true;
  }};
  Context outer(execution, "outer");
  const auto report = [&](bool own_stage) { Context(outer, {.reports = own_stage}).report({"inner"}); };
  std::this_thread::sleep_for(std::chrono::milliseconds(110));
  std::thread(report, false).join();
  EXPECT_TRUE(stages.empty());
  report(false);
  report(true);
  EXPECT_EQ(stages, (std::vector<std::string>{"outer", "inner"}));

  EXPECT_TRUE(outer.abandon());
  EXPECT_FALSE(outer.abandon());
  EXPECT_THROW(report(false), Cancelled);
}

TEST(LargeResults, CanBeCancelledWhileTheyAreFilled) {
  const Execution execution{.threads = 1};
  detail::Context context(execution, "filling");
  context.abandon();
  std::vector<uint8_t> values;
  EXPECT_THROW(detail::resize_large(context, values, 64 << 20), Cancelled);
  EXPECT_LT(values.size(), 8 << 20);
}

}  // namespace
}  // namespace nearkit::test
