// Real ranks on this machine.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "test_files.h"
#include "tool.h"

namespace nearkit::test {
namespace {

/// Open MPI is told to allow root and more ranks than cores, to use only shared memory, and to add no words of its own.
Outcome run_ranks(int ranks, const std::string& arguments, const std::string& program = NEARKIT_MPI_TOOL) {
  return run_program(NEARKIT_MPIEXEC, "-n " + std::to_string(ranks) + " '" + program + "' " + arguments,
                     "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 "
                     "OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader "
                     "OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_orte_execute_quiet=1 "
                     "OMPI_MCA_odls_base_sigkill_timeout=0 ASAN_OPTIONS=detect_leaks=0 timeout 300");
}

class MpiTool : public testing::Test {
 protected:
  MpiTool() : values_(1001 * 20) {
    std::mt19937 random;
    for (float& value : values_) value = static_cast<float>(random() % 1000 + 1) / 7;
    write_data();
  }

  void write_data() const { write_file("data.npy", npy("<f4", "(1001, 20)", raw(values_))); }

  /// Compares every output with that of the plain tool.
  static void expect_same(int ranks, const std::string& arguments, const std::string& more = "") {
    const auto command = [&](const std::string& name) {
      return "kmeans " + arguments + " --json --labels " + name + ".npy --model " + name + ".npz --plot " + name +
             ".png";
    };
    const Outcome alone = run_tool(command("alone")), together = run_ranks(ranks, command("together") + " " + more);
    ASSERT_EQ(together.status, 0) << together.err;
    EXPECT_EQ(together.err, alone.err);
    Json expected = parse_json(alone.out), actual = parse_json(together.out);
    EXPECT_EQ(actual.at("/ranks"), std::to_string(ranks));
    EXPECT_EQ(actual.at("/streamed"), more.starts_with("--memory") ? "true" : "false");
    for (const char* key : {"/seconds", "/ranks", "/streamed", "/resumed"}) expected[key] = actual[key];
    EXPECT_EQ(actual, expected);
    for (const std::string type : {".npy", ".npz", ".png"}) {
      EXPECT_TRUE(read_file("together" + type) == read_file("alone" + type)) << type;
    }
  }

  static void expect_one_message(const std::string& arguments, int status, const std::string& start) {
    const Names files = list_folder();
    const Outcome outcome = run_ranks(3, "kmeans " + arguments);
    EXPECT_EQ(outcome.status, status);
    EXPECT_TRUE(outcome.err.starts_with("nearkit: " + start)) << outcome.err;
    EXPECT_EQ(outcome.err.find('\n') + 1, outcome.err.size()) << outcome.err;
    EXPECT_EQ(outcome.out, "");
    EXPECT_EQ(list_folder(), files);
  }

  ScratchFolder folder_;
  std::vector<float> values_;
};

TEST_F(MpiTool, AnyNumberOfRanksWritesTheFilesOfOneProcess) {
  for (const int ranks : {1, 2, 3, 5}) expect_same(ranks, "data.npy -k 12 --max-iter 8");
}

TEST_F(MpiTool, RanksStreamWithEveryOption) {
  expect_same(3, "data.npy -k 5 --weights data.npy:0 --metric cosine --init random --n-init 2 --tol 1e-3",
              "--memory 8M");
}

TEST_F(MpiTool, RanksSkipStandardizeAndChooseK) {
  expect_same(2, "data.npy -k 2-4", "--memory 8M");
  expect_same(3, "data.npy -k 2-3 --weights data.npy:0", "--memory 8M");
  values_[77] = NAN;
  write_data();
  expect_same(3, "data.npy -k 2-4 --missing skip --standardize");
}

TEST_F(MpiTool, MoreRanksThanRowsAndMoreClustersThanDistinctRows) {
  write_file("few.csv", "x,y\n1,2\n5,6\n1,2\n");
  expect_same(5, "few.csv -k 3");
  write_file("few.npy", npy("<f8", "(3,)", raw<double>({1, 5, 1})));
  expect_same(5, "few.npy -k 3");
}

TEST_F(MpiTool, ResumesTheCheckpointOfOneProcess) {
  ASSERT_EQ(run_tool("kmeans data.npy -k 4 --checkpoint state").status, 0);
  expect_same(2, "data.npy -k 4", "--checkpoint state");
  expect_one_message("data.npy -k 5 --checkpoint state", 1, "state: it is from a fit with other options");
}

TEST_F(MpiTool, AFaultOnAnyRankEndsAllWithOneMessage) {
  expect_one_message("data.npy -k 0", 2, "-k: ");
  expect_one_message("data.npy -k 2 --labels missing/labels.npy", 1, "missing/labels.npy: ");
  expect_one_message("data.npy -k 2 --labels /dev/full", 1, "/dev/full: cannot write");
  values_[900 * 20 + 3] = NAN;
  write_data();
  expect_one_message("data.npy -k 2 --labels labels.npy", 1, "data.npy: row 900, column 3 is NaN");
}

TEST_F(MpiTool, TheLibraryTakesAnyCommunicatorAndUnevenShares) {
  const Outcome outcome = run_ranks(5, "", NEARKIT_MPI_CALLER);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, "0 wrong\n");
}

}  // namespace
}  // namespace nearkit::test
