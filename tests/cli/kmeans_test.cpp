#include "nearkit/kmeans.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "test_files.h"
#include "tool.h"

namespace nearkit::test {
namespace {

class KMeansTool : public testing::Test {
 protected:
  KMeansTool() {
    write_file("data.npy", npy("<f4", "(4, 2)", raw<float>({0, 0, 0, 1, 10, 0, 10, 3})));
    write_file("start.npy", npy("<f8", "(2, 2)", raw<double>({0, 0, 10, 0})));
  }

  ScratchFolder folder_;
};

TEST_F(KMeansTool, WritesCsvAndASummary) {
  const Outcome outcome = run_tool("kmeans data.npy -k 2 --init start.npy --centers c.csv --labels l.csv");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(read_file("c.csv"), "0,0.5\n10,1.5\n");
  EXPECT_EQ(read_file("l.csv"), "0\n0\n1\n1\n");
  EXPECT_NE(outcome.out.find("inertia     5\n"), std::string::npos) << outcome.out;
  EXPECT_EQ(outcome.err, "");
}

TEST_F(KMeansTool, Json) {
  const Json json = parse_json(run_tool("kmeans data.npy -k 2 --init start.npy --json --quiet").out);
  const Json expected{{"/inertia", "5.0"}, {"/iterations", "1"}, {"/scores/0", "2.5"},   {"/scores/1", "1.25"},
                      {"/counts/0", "2"},  {"/counts/1", "2"},   {"/converged", "true"}, {"/rows", "4"}};
  for (const auto& [key, value] : expected) EXPECT_EQ(json.at(key), value) << key;
  EXPECT_GT(std::stod(json.at("/seconds")), 0);
  EXPECT_EQ(json.at("/target"), parse_json(run_tool("info --json").out).at("/target"));
}

TEST_F(KMeansTool, EveryOptionReachesTheLibrary) {
  constexpr int64_t rows = 400;
  std::mt19937 random;
  std::vector<double> values(rows * 3);
  for (double& value : values) value = static_cast<double>(random() % 1000 + 1);
  const std::vector<double> weights(values.begin(), values.begin() + rows);
  write_file("rows.npy", npy("<f8", "(400, 3)", raw(values)));
  write_file("weights.npy", npy("<f8", "(400,)", raw(weights)));
  write_file("weights_row.npy", npy("<f8", "(1, 400)", raw(weights)));

  const MatrixView data(values.data(), rows, 3);
  const std::vector<std::pair<std::string, KMeansOptions>> cases{
      {"", {}},
      {"--seed 18446744073709551615", {.seed = UINT64_MAX}},
      {"--seed 010", {.seed = 10}},
      {"--init random", {.init = Init::random}},
      {"--init k-means++ --candidates 1", {.candidates = 1}},
      {"--n-init 30", {.n_init = 30}},
      {"--max-iter 0", {.max_iter = 0}},
      {"--min-improvement 0.9", {.min_improvement = 0.9}},
      {"--tol 100", {.tol = 100}},
      {"--weights weights.npy", {.weights = weights}},
      {"--weights weights_row.npy", {.weights = weights}},
      {"--metric cosine --threads 1 --memory 1.5G", {.metric = Metric::cosine}}};
  const KMeansResult by_default = kmeans(data, 12);
  for (const auto& [flags, options] : cases) {
    SCOPED_TRACE(flags);
    const KMeansResult fit = kmeans(data, 12, options);
    EXPECT_EQ(fit.centers == by_default.centers, flags.empty()) << "the option has to matter for this to be a test";
    ASSERT_EQ(run_tool("kmeans rows.npy -k 12 --centers c.npy --labels l.npy " + flags).status, 0);
    EXPECT_TRUE(read_file("c.npy") == npy("<f8", "(12, 3)", raw(fit.centers.values)));
    EXPECT_TRUE(read_file("l.npy") == npy("<i4", "(400,)", raw(fit.labels)));
  }
}

TEST_F(KMeansTool, WorksInAPipeline) {
  write_file("data.gz", gzip(idx(0x08, {4, 2}, {0, 0, 0, 1, 10, 0, 10, 3})));
  for (const std::string output : {"-", "/dev/stdout"}) {
    const Outcome outcome = run_tool("kmeans - -k 2 --init start.npy --labels " + output, "cat data.gz |");
    EXPECT_EQ(outcome.out, "0\n0\n1\n1\n");
    EXPECT_NE(outcome.err.find("inertia"), std::string::npos);
  }
}

TEST_F(KMeansTool, QuietKeepsOnlyWarnings) {
  write_file("few.npy", npy("|u1", "(5,)", {0, 0, 0, 7, 7}));
  const Outcome outcome = run_tool("kmeans few.npy -k 3 --quiet");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "");
  EXPECT_TRUE(outcome.err.starts_with("nearkit: warning: ")) << outcome.err;
  EXPECT_NE(outcome.err.find("2 distinct"), std::string::npos) << outcome.err;
}

TEST_F(KMeansTool, ATerminalGetsAProgressBarThatIsCleared) {
  const std::string shown = terminal_output("kmeans data.npy -k 2");
  EXPECT_NE(shown.find("iterating ["), std::string::npos) << shown;
  EXPECT_TRUE(shown.ends_with("  \r"));
  EXPECT_EQ(terminal_output("kmeans data.npy -k 2 --quiet"), "");
}

TEST_F(KMeansTool, BadDataNamesItsFileAndLeavesNoOutput) {
  write_file("nan.npy", npy("<f4", "(2, 2)", raw<float>({0, 1, NAN, 3})));
  write_file("negative.npy", npy("<f4", "(4,)", raw<float>({1, 1, -1, 1})));
  write_file("empty.npy", npy("<f4", "(0,)", ""));
  write_file("cut.npy", read_file("data.npy").substr(0, 140));
  write_file("packed.gz", gzip(read_file("data.npy")));
  const std::vector<std::pair<std::string, std::string>> cases{
      {"nan.npy", "nan.npy: row 1, column 0 is NaN"},
      {"data.npy --init nan.npy", "nan.npy: row 1, column 0 is NaN"},
      {"data.npy --init data.npy", "data.npy: "},
      {"data.npy --init empty.npy", "empty.npy: holds no values"},
      {"data.npy --weights negative.npy", "negative.npy: "},
      {"data.npy --weights empty.npy", "empty.npy: holds no values"},
      {"data.npy --weights start.npy", "start.npy: must be a single column"},
      {"cut.npy", "cut.npy: truncated"},
      {"packed.gz --memory 100", "packed.gz: cannot be used in place"},
      {"missing.npy", "missing.npy: cannot open: No such file"},
      {"'two\nlines'", "two?lines: cannot open"},
      {"/", "/: is a folder without .npy"},
      {"-", "standard input: the file is empty"}};
  for (const auto& [arguments, message] : cases) {
    EXPECT_EQ(check_failure("kmeans -k 2 --centers c.npy --labels l.csv " + arguments, 1, message), "") << arguments;
  }
}

TEST_F(KMeansTool, OutputsAreCheckedBeforeTheDataIsRead) {
  write_file("bad.npy", "not an array");
  const std::string command = "kmeans bad.npy -k 2 --centers c.npy --labels ";
  EXPECT_EQ(check_failure(command + "missing/l.npy", 1, "missing/l.npy: cannot write"), "");
  EXPECT_EQ(check_failure(command + "l.txt", 2, "l.txt: the name must end in .csv or .npy"), "");
  EXPECT_EQ(check_failure(command + "npy", 2, "npy: the name must end in"), "");
  EXPECT_EQ(check_failure(command + "/dev/null", 1, "bad.npy: "), "");
  EXPECT_EQ(check_failure(command + "L.NPY", 1, "bad.npy: "), "");
  EXPECT_EQ(check_failure(command + "./bad.npy", 2, "./bad.npy: this output would overwrite"), "");
  EXPECT_EQ(check_failure(command + "./c.npy", 2, "./c.npy: two outputs"), "");
  EXPECT_EQ(check_failure(command + "- --json", 2, "--json and"), "");
}

TEST_F(KMeansTool, AWriteThatFailsHalfwayKeepsTheOldFiles) {
  std::string values(5000, '\0');
  values[0] = 1;
  write_file("long.npy", npy("|u1", "(5000,)", values));
  write_file("c.csv", "old");
  EXPECT_EQ(
      check_failure("kmeans long.npy -k 2 --centers c.csv --labels l.npy", 1, "l.npy: cannot write", "ulimit -f 2;"),
      "");
  EXPECT_EQ(read_file("c.csv"), "old");
}

}  // namespace
}  // namespace nearkit::test
