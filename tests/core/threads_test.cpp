#include <sched.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "child.h"
#include "fixture.h"
#include "runtime/context.h"
#include "runtime/host/resources.h"

namespace nearkit::test {
namespace {

namespace fs = std::filesystem;

NEARKIT_SUITE(Threads);
NEARKIT_CPU_SUITE(Fork);

TEST_P(Threads, AnyNumberGivesTheBitsOfOneOnTheBaseline) {
  struct Shape {
    Pattern pattern;
    int64_t rows, cols, k;
    bool weighted;
  };
  for (const Shape& shape : {Shape{Pattern::lattice, 70'000, 4, 20, false},
                             {Pattern::blobs, 20'000, 3, 400, true},
                             {Pattern::blobs, 6000, 100, 200, false},
                             {Pattern::uneven_columns, 6000, 40, 50, true}}) {
    Dice dice(1);
    const Table data = make_table(dice, shape.pattern, scaled(shape.rows), shape.cols);
    const std::vector<double> weights = shape.weighted ? make_weights(dice, data.rows) : std::vector<double>();
    KMeansOptions options{.max_iter = 8, .weights = weights, .execution = {.threads = 1, .target = "baseline"}};
    const KMeansResult expected = kmeans(data, shape.k, options);
    for (const int threads : is_gpu() ? std::vector{2} : std::vector{1, 2, 7}) {
      SCOPED_TRACE(testing::Message() << shape.cols << " columns, " << threads << " threads");
      options.execution.threads = threads;
      expect_same_fit(fit(data, shape.k, options), expected);
    }
  }
}

TEST_P(Threads, ManyEmptyClustersTakeTheSameRows) {
  const Table data = make_table(1, Pattern::lattice, 9000, 5), start{60, 5, std::vector<double>(300)};
  for (const int threads : {1, 4}) expect_lloyd(data, start, {}, {.max_iter = 2, .execution = execution(threads)});
}

TEST_P(Threads, CallsAtOnceDoNotDisturbEachOther) {
  const Table data = make_table(1, Pattern::blobs, scaled(8000), 24);
  const auto run = [&](uint64_t seed) {
    return fit(data, 40, {.max_iter = 5, .seed = seed, .execution = {.threads = 2}});
  };
  std::vector<KMeansResult> results(4);
  std::vector<std::thread> callers;
  callers.reserve(results.size());
  for (size_t i = 0; i < results.size(); ++i) callers.emplace_back([&, i] { results[i] = run(i); });
  for (std::thread& caller : callers) caller.join();
  for (size_t i = 0; i < results.size(); ++i) expect_same_fit(results[i], run(i));
}

TEST_P(Fork, AChildFitsWhatItsParentDid) {
  const Table data = make_table(1, Pattern::blobs, 20'000, 20);
  const auto run = [&] { return fit(data, 16, {.max_iter = 5, .execution = {.threads = 3}}); };
  const KMeansResult parent = run();
  EXPECT_TRUE(in_child([&] {
    const KMeansResult child = run();
    return child.centers == parent.centers && child.labels == parent.labels && child.scores == parent.scores;
  }));
}

int workers(int threads) {
  const Execution execution{.threads = threads};
  return detail::Context(execution, "test").workers();
}

TEST(ThreadCount, AffinityLimitsTheDefault) {
  const auto on_one_cpu = [](int threads) {
    return in_child([&] {
      unsetenv("NEARKIT_THREADS");
      cpu_set_t mask{};
      CPU_SET(sched_getcpu(), &mask);
      return sched_setaffinity(0, sizeof mask, &mask) == 0 ? workers(threads) : -1;
    });
  };
  EXPECT_EQ(on_one_cpu(0), 1);
  EXPECT_EQ(on_one_cpu(3), 3);
}

TEST(ThreadCount, TheEnvironmentGivesTheDefault) {
  const auto with_variable = [](int threads) {
    return in_child([&] { return setenv("NEARKIT_THREADS", "37", 1) == 0 ? workers(threads) : -1; });
  };
  EXPECT_EQ(with_variable(0), 37);
  EXPECT_EQ(with_variable(3), 3);
}

using GroupFiles = std::vector<std::pair<std::string, std::string>>;

/// Asks a made-up hierarchy of control groups.
auto ask_groups(const std::string& membership, const GroupFiles& files, auto question) {
  std::string folder = (fs::temp_directory_path() / "nearkit-XXXXXX").string();
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("no temporary folder could be made");
  const fs::path root = folder;
  std::ofstream(root / "membership") << membership;
  for (const auto& [name, content] : files) {
    fs::create_directories((root / "mount" / name).parent_path());
    std::ofstream(root / "mount" / name) << content << '\n';
  }
  const auto found = std::invoke(question, detail::ControlGroups{root / "membership", root / "mount"});
  fs::remove_all(root);
  return found;
}

std::optional<int> quota(const std::string& membership, const GroupFiles& files) {
  return ask_groups(membership, files, &detail::ControlGroups::cpu_quota);
}

int64_t room(const std::string& membership, const GroupFiles& files) {
  return ask_groups(membership, files, &detail::ControlGroups::memory_room);
}

TEST(MemoryRoom, IsWhatIsLeftBelowTheTightestLimit) {
  EXPECT_EQ(room("0::/\n", {{"memory.max", "max"}, {"memory.current", "300"}}), INT64_MAX);
  EXPECT_EQ(room("0::/\n", {{"memory.max", "1000"}, {"memory.current", "300"}}), 700);
  EXPECT_EQ(room("0::/\n", {{"memory.max", "max"}, {"memory.high", "800"}, {"memory.current", "300"}}), 500);
  EXPECT_EQ(room("0::/\n", {{"memory.high", "800"}, {"memory.current", "900"}}), 100);
  EXPECT_EQ(room("0::/a/b\n", {{"a/b/memory.max", "1000"}, {"a/memory.max", "2000"}, {"a/memory.current", "1600"}}),
            400);
}

TEST(MemoryRoom, CachedFilesCountAsFree) {
  EXPECT_EQ(room("0::/\n", {{"memory.max", "1000"},
                            {"memory.current", "900"},
                            {"memory.stat", "anon 400\ninactive_file 300\nactive_file 200"}}),
            600);
  EXPECT_EQ(
      room("4:memory:/\n", {{"memory/memory.limit_in_bytes", "1000"},
                            {"memory/memory.usage_in_bytes", "900"},
                            {"memory/memory.stat", "active_file 1\ntotal_inactive_file 300\ntotal_active_file 200"}}),
      600);
}

TEST(Quota, RanksDivideIt) {
  EXPECT_EQ((detail::Cpus{64, 64, 4}.share(4)), 1);
  EXPECT_EQ((detail::Cpus{64, 64, 4}.share(1)), 4);
  EXPECT_EQ((detail::Cpus{64, 64, 2}.share(4)), 1);
  EXPECT_EQ((detail::Cpus{64, 64}.share(4)), 16);
  EXPECT_EQ((detail::Cpus{64, 8}.share(4)), 8) << "a mask is a rank's own";
}

TEST(Quota, Version2IsRoundedUp) {
  EXPECT_EQ(quota("0::/\n", {{"cpu.max", "100000 100000"}}), 1);
  EXPECT_EQ(quota("0::/\n", {{"cpu.max", "1000 100000"}}), 1);
  EXPECT_EQ(quota("0::/a:b\n", {{"a:b/cpu.max", "250000 100000"}}), 3);
}

TEST(Quota, TheTightestAncestorCounts) {
  EXPECT_EQ(quota("0::/a/b/c\n", {{"a/b/c/cpu.max", "max 100000"},
                                  {"a/b/cpu.max", "800000 100000"},
                                  {"a/cpu.max", "200000 100000"},
                                  {"other/cpu.max", "100000 100000"}}),
            2);
}

TEST(Quota, Version1IsReadFromTheCpuController) {
  EXPECT_EQ(quota("5:cpuset:/\n4:cpu,cpuacct:/seen/from/the/host\n", {{"cpuset/cpu.cfs_quota_us", "100000"},
                                                                      {"cpuset/cpu.cfs_period_us", "100000"},
                                                                      {"cpu,cpuacct/cpu.cfs_quota_us", "400000"},
                                                                      {"cpu,cpuacct/cpu.cfs_period_us", "100000"}}),
            4);
}

TEST(Quota, Version1MayMountItsControllersInAnyOrder) {
  for (const std::string folder : {"cpu,cpuacct", "cpuacct,cpu", "cpu"}) {
    const GroupFiles files{{folder + "/a/cpu.cfs_quota_us", "300000"}, {folder + "/a/cpu.cfs_period_us", "100000"}};
    EXPECT_EQ(quota("4:cpuacct,cpu:/a\n", files), 3) << folder;
  }
  EXPECT_EQ(room("4:memory,blkio:/\n", {{"blkio,memory/memory.limit_in_bytes", "1000"}}), 1000);
}

TEST(Quota, IsAbsentWhenUnlimitedOrUnreadable) {
  EXPECT_EQ(quota("0::/\n", {{"cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(quota("0::/\n", {{"cpu.max", "100000 0"}}), std::nullopt);
  EXPECT_EQ(quota("1:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}}), std::nullopt);
  EXPECT_EQ(quota("nonsense\n", {}), std::nullopt);
}

}  // namespace
}  // namespace nearkit::test
