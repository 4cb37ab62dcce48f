#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <utility>

#include "test_files.h"
#include "tool.h"

namespace nearkit::test {
namespace {

class LargeFiles : public testing::Test {
 protected:
  static constexpr int kRows = 6000, kCols = 32;

  LargeFiles() : values_(size_t{kRows} * kCols) {
    std::mt19937 random;
    for (float& value : values_) value = static_cast<float>(random() % 255 + 1);
    write_data();
  }

  void write_data() const {
    std::string floats, bytes;
    for (auto row = values_.begin(); row != values_.end(); row += kCols) {
      floats += raw<int32_t>({kCols}) + raw(std::vector<float>(row, row + kCols));
      bytes += raw<int32_t>({kCols});
      for (int col = 0; col < kCols; ++col)
        bytes += static_cast<char>(std::isnan(row[col]) ? 0 : std::lround(row[col]));
    }
    write_file("data.npy", npy("<f4", "(6000, 32)", raw(values_)));
    write_file("data.fvecs", floats);
    write_file("data.bvecs", bytes);
  }

  /// Runs the command in memory, and then with the least memory that it says will do.
  static void expect_same_when_streamed(const std::string& command, const Names& outputs) {
    SCOPED_TRACE(command);
    Json expected = parse_json(run_tool(command + " --json").out);
    std::map<std::string, std::string> files;
    for (const std::string& name : outputs) {
      files[name] = read_file(name);
      write_file(name, "old");
    }
    const std::string refusal = run_tool(command + " --memory 20K").err, before = "but this job needs ";
    ASSERT_NE(refusal.find(before), std::string::npos) << refusal;
    const int64_t least = std::stoll(refusal.substr(refusal.find(before) + before.size()));
    const Outcome outcome = run_tool(command + " --json --memory " + std::to_string(least));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const Json actual = parse_json(outcome.out);
    EXPECT_EQ(std::exchange(expected.at("/streamed"), "true"), "false");
    expected["/seconds"] = actual.at("/seconds");
    EXPECT_EQ(actual, expected);
    for (const std::string& name : outputs) EXPECT_TRUE(read_file(name) == files[name]) << name;
  }

  ScratchFolder folder_;
  std::vector<float> values_;
};

TEST_F(LargeFiles, StreamingChangesNoOutput) {
  write_file("queries.npy", npy("<f4", "(5, 32)", raw(std::vector<float>(values_.begin() + 7, values_.begin() + 167))));
  for (const std::string data : {"data.npy", "data.fvecs", "data.bvecs"}) {
    expect_same_when_streamed("kmeans " + data + " -k 9 --max-iter 4 --labels l.npy --model m.npz --plot p.png",
                              {"l.npy", "m.npz", "p.png"});
    expect_same_when_streamed("predict m.npz " + data + " --labels l.csv --probabilities p.npy", {"l.csv", "p.npy"});
    expect_same_when_streamed("nearest " + data + " queries.npy -k 7 --indices i.npy --distances d.npy",
                              {"i.npy", "d.npy"});
  }
  expect_same_when_streamed("kmeans data.fvecs --columns 9,2-4 -k 3 --centers c.npy", {"c.npy"});
  expect_same_when_streamed("kmeans data.npy --weights data.npy:5 -k 3 --max-iter 2 --centers c.npy", {"c.npy"});
}

TEST_F(LargeFiles, AFaultIsNamedByItsPlaceInTheFile) {
  values_[5990 * kCols + 9] = NAN;
  write_data();
  EXPECT_EQ(check_failure("kmeans data.fvecs:4,9 -k 2 --threads 1 --memory 4M --labels l.npy", 1,
                          "data.fvecs: row 5990, column 9 is NaN"),
            "");
}

TEST_F(LargeFiles, AFileLargerThanTheProcessMayBeIsStreamedUnasked) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitiser needs more address space";
#endif
  // A sparse file of 256 MB, whose last row alone is not zero.
  write_file("large.npy", npy("<f4", "(500000, 128)", ""));
  const Outcome outcome =
      run_tool("kmeans large.npy -k 2 --threads 2 --json",
               "truncate -s +255999996 large.npy; printf '\\0\\0\\0@' >>large.npy; ulimit -v 128000;");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Json json = parse_json(outcome.out);
  EXPECT_EQ(json.at("/streamed"), "true");
  EXPECT_EQ(json.at("/counts/0"), "499999");
  EXPECT_EQ(json.at("/counts/1"), "1");
}

TEST_F(LargeFiles, ThreadsLeaveTheJobItsAddresses) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitiser needs more address space";
#endif
  write_file("rows.npy", npy("<f4", "(400000, 8)", std::string(400'000 * 8 * 4, '\0')));
  write_file("labels.npy", npy("|u1", "(400000,)", std::string(400'000, '\0')));
  for (const std::string job : {"kmeans rows.npy -k 2", "train rows.npy labels.npy --per-label 2 --model m.npz"}) {
    for (const int megabytes : {130, 200, 400}) {
      const Outcome outcome = run_tool(job + " --threads 64", "ulimit -v " + std::to_string(megabytes * 1000) + ";");
      EXPECT_EQ(outcome.status, 0) << job << " in " << megabytes << " MB: " << outcome.err;
    }
  }
}

TEST_F(LargeFiles, ASearchOfHeldRowsKeepsToTheAddressesThatAreLeft) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitiser needs more address space";
#endif
  write_file("base.npy", npy("<f4", "(200000, 128)", ""));
  write_file("queries.npy", npy("<f4", "(50, 128)", raw(std::vector<float>(values_.begin(), values_.begin() + 6400))));
  const Outcome outcome = run_tool("nearest base.npy queries.npy --radius 1e9 --pairs /dev/null --threads 2 --json",
                                   "truncate -s +102400000 base.npy; ulimit -v 250000;");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(parse_json(outcome.out).at("/pairs"), "10000000");
  EXPECT_EQ(run_tool("nearest base.npy queries.npy -k 20000 --threads 2", "ulimit -v 250000;").err, "");
}

TEST_F(LargeFiles, ALimitAboveWhatTheProcessMayHaveIsLowered) {
  write_file("long.npy", npy("|u1", "(30000000, 1)", ""));
  const Outcome outcome =
      run_tool("kmeans long.npy -k 2 --threads 2 --memory 1G", "truncate -s +30000000 long.npy; ulimit -v 128000;");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_NE(outcome.err.find("but this job needs"), std::string::npos) << outcome.err;
}

TEST_F(LargeFiles, AKilledFitResumesToTheSameFiles) {
  const std::string fit = "kmeans data.npy -k 60 --n-init 3 --max-iter 9 --labels l.npy --model m.npz --json";
  Json expected = parse_json(run_tool(fit).out);
  const std::string labels = read_file("l.npy"), model = read_file("m.npz");
  write_file("l.npy", "old");

  // The fit cannot end before the kill, since nothing reads the pipe that its centers go to.
  const std::string saving = fit + " --checkpoint state --checkpoint-every 0 --centers pipe";
  const Outcome killed =
      run_tool(saving + " & timeout 100 sh -c 'until [ -e state ]; do :; done'; kill -9 $!; wait $!", "mkfifo pipe;");
  ASSERT_EQ(killed.status, 128 + 9) << killed.err;
  EXPECT_EQ(read_file("l.npy"), "old");

  const Json actual = parse_json(run_tool(fit + " --checkpoint state").out);
  EXPECT_EQ(std::exchange(expected.at("/resumed"), "true"), "false");
  expected["/seconds"] = actual.at("/seconds");
  EXPECT_EQ(actual, expected);
  EXPECT_TRUE(read_file("l.npy") == labels && read_file("m.npz") == model);
}

TEST_F(LargeFiles, ACheckpointThatDoesNotBelongIsRefusedAndKept) {
  ASSERT_EQ(run_tool("kmeans data.npy -k 3 --checkpoint state").status, 0);
  const std::string state = read_file("state");
  EXPECT_EQ(check_failure("kmeans data.npy -k 3 --seed 1 --checkpoint state", 1, "state: it is from a fit with other"),
            "");
  EXPECT_EQ(check_failure("kmeans data.bvecs -k 3 --checkpoint state", 1, "state: it is from a fit of other data"), "");
  EXPECT_EQ(check_failure("kmeans data.npy -k 3 --checkpoint data.fvecs", 1, "data.fvecs: it is not a checkpoint"), "");
  EXPECT_EQ(check_failure("kmeans data.npy -k 3 --checkpoint data.npy", 2, "data.npy: this output would overwrite"),
            "");
  EXPECT_EQ(check_failure("kmeans data.npy -k 3 --checkpoint l.npy --labels l.npy", 2, "l.npy: two outputs"), "");
  EXPECT_EQ(check_failure("kmeans data.npy -k 3 --checkpoint /dev/null", 1, "/dev/null: a checkpoint must be"), "");
  EXPECT_EQ(read_file("state"), state);
}

TEST_F(LargeFiles, AFullDiskLeavesTheLastCheckpointAndTheOldOutputs) {
  const std::string fit = "kmeans data.npy -k 40 --max-iter 3 --centers c.npy";
  ASSERT_EQ(run_tool(fit).status, 0);
  const std::string centers = read_file("c.npy");
  write_file("c.npy", "old");
  // The state grows with each seed, until it no longer fits in a file.
  const Outcome outcome = run_tool(fit + " --checkpoint state --checkpoint-every 0", "ulimit -f 8;");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(outcome.err.starts_with("nearkit: state: cannot write")) << outcome.err;
  EXPECT_EQ(read_file("c.npy"), "old");
  EXPECT_EQ(list_folder(), (Names{"c.npy", "data.bvecs", "data.fvecs", "data.npy", "state"}));
  EXPECT_EQ(parse_json(run_tool(fit + " --checkpoint state --json").out).at("/resumed"), "true");
  EXPECT_TRUE(read_file("c.npy") == centers);
}

TEST(ComputedStart, HoldsTheRowsUnderALimitThatWouldStreamThem) {
  const ScratchFolder folder;
  write_file("rows.npy", npy("<f4", "(4, 1)", raw<float>({1, 2, 8, 9})));
  const std::string fit = "kmeans rows.npy -k 2 --memory 8M --json";
  EXPECT_EQ(parse_json(run_tool(fit).out).at("/streamed"), "true");
  for (const char* start : {" --init hierarchical", " --init optimal"}) {
    EXPECT_EQ(parse_json(run_tool(fit + start).out).at("/inertia"), parse_json(run_tool(fit).out).at("/inertia"));
  }
}

}  // namespace
}  // namespace nearkit::test
