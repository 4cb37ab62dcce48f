#include <gtest/gtest.h>

#include <set>

#include "nearkit/execution.h"
#include "test_files.h"
#include "tool.h"

namespace nearkit::test {
namespace {

class Check : public testing::Test {
  ScratchFolder folder_;
};

/// For each listed kernel, its values under these keys, joined by slashes.
std::multiset<std::string> listed(const Json& json, std::initializer_list<const char*> keys) {
  std::multiset<std::string> found;
  for (std::string path; path = "/kernels/" + std::to_string(found.size()) + "/", json.contains(path + "kernel");) {
    std::string name;
    for (const char* key : keys) name += (name.empty() ? "" : "/") + json.at(path + key);
    found.insert(name);
  }
  return found;
}

TEST_F(Check, PassesOnEveryAvailableTarget) {
  const Outcome outcome = run_tool("check --json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Json json = parse_json(outcome.out);
  EXPECT_EQ(json.at("/target"), "all");
  EXPECT_EQ(json.at("/mismatches"), "0");
  EXPECT_FALSE(listed(json, {"compared"}).contains("0"));
  for (const TargetInfo& target : targets()) {
    if (target.name.find(':') != std::string::npos) continue;  // One of several devices is checked only by name.
    EXPECT_EQ(listed(json, {"target"}).contains(target.name), target.available) << target.name;
  }
}

TEST_F(Check, ATargetIsCheckedWithTheKernelsThatItBorrows) {
  const std::string plainest = targets().front().name;
  const Json own = parse_json(run_tool("check --json", "NEARKIT_TARGET=" + plainest).out);
  ASSERT_GT(listed(own, {"target"}).size(), 0);
  EXPECT_EQ(listed(own, {"target"}).count(plainest), listed(own, {"target"}).size());

  const auto best = listed(parse_json(run_tool("check --json --target auto").out), {"kernel", "variant", "type"});
  for (const std::string& name : listed(own, {"kernel", "variant", "type"})) EXPECT_EQ(best.count(name), 1) << name;
}

TEST_F(Check, AnUnknownTargetIsBadUsage) {
  EXPECT_EQ(check_failure("check --target abacus", 2, "--target: unknown target 'abacus'"), "");
}

TEST_F(Check, AFaultyKernelIsNamedAndEndsWithStatusOne) {
  const std::string plainest = targets().front().name, name = "loosen_bounds/plain/float32/" + plainest;
  const Outcome outcome = run_program(NEARKIT_FAULTY_TOOL, "check --target " + plainest);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(outcome.err.starts_with("nearkit: the kernel " + name + " is wrong at")) << outcome.err;
  EXPECT_NE(outcome.out.find(name), std::string::npos);
  EXPECT_EQ(outcome.out.find(", 0 mismatches"), std::string::npos);
}

}  // namespace
}  // namespace nearkit::test
