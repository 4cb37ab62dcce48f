#include <gtest/gtest.h>

#include "nearkit/execution.h"
#include "test_files.h"
#include "tool.h"

namespace nearkit::test {
namespace {

class Usage : public testing::Test {
  ScratchFolder folder_;
};

TEST_F(Usage, VersionAndHelp) {
  EXPECT_EQ(run_tool("--version").out, "nearkit " + std::string(version()) + "\n");
  EXPECT_NE(run_tool("--help").out.find("kmeans"), std::string::npos);
  const Outcome help = run_tool("kmeans --help");
  EXPECT_EQ(help.status, 0);
  EXPECT_NE(help.out.find("--min-improvement"), std::string::npos);
}

TEST_F(Usage, MistakesEndWithStatusTwo) {
  for (const char* arguments : {"", "cluster", "kmeans", "kmeans a.npy", "kmeans a.npy b.npy -k 2", "info --colour",
                                "kmeans a.npy -k 2 -k 3", "kmeans - -k 2 --weights -"}) {
    EXPECT_EQ(check_failure(arguments, 2, ""), "") << arguments;
  }
  EXPECT_EQ(check_failure("info --target abacus", 2, "--target: unknown target 'abacus'"), "");
}

TEST_F(Usage, BadValuesNameTheirFlag) {
  for (const char* k : {"0", "-1", "2.5", "two", "2147483648"}) {
    EXPECT_EQ(check_failure(std::string("kmeans a.npy -k ") + k, 2, "-k: expected"), "") << k;
  }
  for (const std::string flag : {"--seed -1", "--n-init 0", "--max-iter -1", "--candidates 33", "--tol nan", "--tol -1",
                                 "--min-improvement inf", "--metric dot", "--threads -1", "--memory 5X", "--memory -1M",
                                 "--memory 1e30G", "--memory M", "--init kmeans++", "--labels ''"}) {
    EXPECT_EQ(check_failure("kmeans a.npy -k 2 " + flag, 2, flag.substr(0, flag.find(' ')) + ": expected"), "") << flag;
  }
}

TEST_F(Usage, InfoListsEveryTarget) {
  const Json json = parse_json(run_tool("info --json").out);
  const std::string text = run_tool("info").out;
  const std::vector<TargetInfo> all = targets();
  for (size_t i = 0; i < all.size(); ++i) {
    const std::string path = "/targets/" + std::to_string(i);
    EXPECT_EQ(json.at(path + "/name"), all[i].name);
    EXPECT_EQ(json.at(path + "/kind"), all[i].kind == TargetKind::cpu ? "cpu" : "gpu");
    EXPECT_EQ(json.at(path + "/available"), all[i].available ? "true" : "false");
    EXPECT_NE(text.find(all[i].name), std::string::npos);
  }
  EXPECT_TRUE(json.contains("/seconds"));
}

TEST_F(Usage, TheFlagOverridesTheEnvironment) {
  const std::string plainest = targets().front().name;
  const auto target = [](const std::string& arguments, const std::string& before) {
    return parse_json(run_tool(arguments, before).out).at("/target");
  };
  EXPECT_EQ(target("info --json", "NEARKIT_TARGET=" + plainest), plainest);
  EXPECT_EQ(target("--json --target " + plainest + " info", "NEARKIT_TARGET=abacus"), plainest);
}

TEST_F(Usage, AReportThatCannotBePrintedIsAFailure) {
  EXPECT_EQ(check_failure("info --json >/dev/full", 1, "standard output: cannot write"), "");
}

TEST_F(Usage, TheFirstMistakeIsNamed) {
  EXPECT_EQ(check_failure("kmean rows.npy -k 3", 2, "unknown command 'kmean'"), "");
  EXPECT_EQ(check_failure("kmeans rows.npy -k 3 -o a.csv", 2, "unknown option '-o'"), "");
  EXPECT_EQ(check_failure("kmeans rows.npy more.npy -k 3", 2, "unexpected argument 'more.npy'"), "");
  EXPECT_EQ(check_failure("kmeans rows.npy -k 3 --checkpoint-every 5", 2, "--checkpoint-every needs"), "");
}

TEST_F(Usage, InfoListsTheTargetsWhenTheEnvironmentNamesABadOne) {
  const Outcome outcome = run_tool("info", "NEARKIT_TARGET=abacus");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_NE(outcome.out.find("baseline"), std::string::npos);
  EXPECT_NE(outcome.err.find("there is no target 'abacus'"), std::string::npos);
}

}  // namespace
}  // namespace nearkit::test
