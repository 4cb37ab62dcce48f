#include <gtest/gtest.h>

#include "test_files.h"
#include "tool.h"

namespace nearkit::test {
namespace {

std::string replaced(std::string text, const std::string& start, const std::string& line) {
  const size_t at = text.find(start);
  return text.replace(at, text.find('\n', at + 1) - at, line);
}

class TuneTool : public testing::Test {
 protected:
  TuneTool() {
    std::string rows;
    for (int i = 0; i < 300; ++i) rows += std::to_string(i * i % 101) + "," + std::to_string(i % 17 * 6) + "\n";
    write_file("data.csv", rows);
    tuned_ = run_tool("tune data.csv -k 4 --seconds 0.01 --json", kHome);
  }

  static std::string warnings_with(const std::string& profile) {
    write_file("given", profile);
    const Outcome outcome = run_tool("kmeans data.csv -k 4 --profile given --quiet");
    EXPECT_EQ(outcome.status, 0);
    return outcome.err;
  }

  static constexpr const char* kHome = "env -u NEARKIT_PROFILE -u XDG_CONFIG_HOME HOME=.";
  static constexpr const char* kSaved = "./.config/nearkit/profile";
  ScratchFolder folder_;
  Outcome tuned_;
};

TEST_F(TuneTool, SavesAProfileThatOtherCommandsFind) {
  ASSERT_EQ(tuned_.status, 0) << tuned_.err;
  EXPECT_GT(std::stoi(parse_json(tuned_.out).at("/candidates")), 0);
  EXPECT_EQ(run_tool("kmeans data.csv -k 4 --quiet", kHome).err, "");

  write_file(kSaved, "something else");
  EXPECT_EQ(run_tool("kmeans data.csv -k 4 --quiet", kHome).err,
            "nearkit: warning: the profile ./.config/nearkit/profile is ignored: it is not a profile\n");
  EXPECT_EQ(run_tool("kmeans data.csv -k 4 --quiet --profile none", kHome).err, "");
}

TEST_F(TuneTool, AProfileThatDoesNotApplyIsIgnoredWithTheReason) {
  const std::string good = read_file(kSaved), start = "nearkit: warning: the profile given is ignored: ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {replaced(good, "nearkit-profile", "nearkit-profile 3"),
       "it has version 3, and this nearkit reads up to version 2"},
      {replaced(good, "hardware", "hardware Abacus"), "it is for Abacus, and this is "},
      {replaced(good, "target", "target z80"), "this build has no target z80"},
      {replaced(good, "\nend", "\nrun_rows 0\nend"), "it is damaged at 'run_rows 0'"},
      {replaced(good, "\nend", "\nkind tall\nend"), "it is damaged at 'kind tall'"},
      {replaced(good, "\nend", "\nrun_rows 64x\nend"), "it is damaged at 'run_rows 64x'"},
      {good.substr(0, good.size() - 4), "it is cut short"},
      {good + good, "it goes on after its end"},
      {std::string(70'000, '\n'), "it is too long to be one"},
      {"", "it is not a profile"}};
  for (const auto& [profile, reason] : cases) {
    const std::string said = warnings_with(profile);
    EXPECT_TRUE(said.starts_with(start + reason)) << said;
  }
  EXPECT_NE(run_tool("info --profile missing").err.find("missing is ignored: No such file"), std::string::npos);
  EXPECT_EQ(warnings_with("\xEF\xBB\xBF# edited\r\n" + replaced(good, "\nend", "\n  run_rows\t64  # small\r\nend")),
            "");
}

TEST_F(TuneTool, TunesTheNamedJobAndShowsEachCandidate) {
  const Outcome outcome = run_tool("tune data.csv --job assign -k 4 --batch 16 --seconds 0.2 -o p --json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const auto report = parse_json(outcome.out);
  EXPECT_EQ(report.at("/outcomes/0/job") + " " + report.at("/outcomes/0/kind"), "assign small-batch");
  EXPECT_FALSE(report.contains("/outcomes/1/job"));
  EXPECT_GT(std::stod(report.at("/trials/0/seconds")), 0);
  EXPECT_NE(run_tool("tune data.csv --job nearest -k 4 --seconds 0 -o p").out.find("noise"), std::string::npos);
}

TEST_F(TuneTool, RefusesBadUsage) {
  EXPECT_EQ(check_failure("tune data.csv -o p", 2, "DATA and -k go together"), "");
  EXPECT_EQ(check_failure("tune --batch 4 -o p", 2, "--batch needs DATA"), "");
  EXPECT_EQ(check_failure("tune data.csv -k 301 -o p", 1, "k is 301"), "");
  EXPECT_EQ(check_failure("tune --start data.csv -o p", 1, "data.csv: it is not a profile"), "");
}

}  // namespace
}  // namespace nearkit::test
