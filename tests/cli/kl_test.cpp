#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

#include "files/output_set.h"
#include "io/npz.h"
#include "test_files.h"
#include "tool.h"

namespace nearkit::test {
namespace {

std::string logs(std::vector<double> values) {
  for (double& value : values) value = std::log(value);
  return raw(values);
}

class KlTool : public testing::Test {
 protected:
  KlTool() {
    write_file("p.npy", npy("<f8", "(3,)", logs({.4, .3, .3})));
    write_file("q.npy", npy("<f8", "(3,)", logs({.25, .25, .5})));
    write_file("batch_p.npy", npy("<f8", "(2, 2, 2)", logs({.5, .5, 1, 0, .5, .5, .25, .75})));
    write_file("batch_q.npy", npy("<f8", "(2, 2, 2)", logs({.25, .75, .5, .5, .5, .5, .25, .75})));
  }

  static Json report(const std::string& arguments) {
    const Outcome outcome = run_tool("kl " + arguments + " --json");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return parse_json(outcome.out);
  }

  static double value(const std::string& arguments) { return std::stod(report(arguments).at("/kl_divergence")); }

  /// Expects a .npy file of this type and shape, with these values.
  template <class T>
  static void expect_array(const std::string& path, const std::string& shape, const std::vector<T>& expected) {
    const std::string file = read_file(path), header = npy(sizeof(T) == 4 ? "<f4" : "<f8", shape, "");
    ASSERT_EQ(file.size(), header.size() + expected.size() * sizeof(T));
    EXPECT_EQ(file.substr(0, header.size()), header);
    std::vector<T> found(expected.size());
    std::memcpy(found.data(), &file[header.size()], found.size() * sizeof(T));
    for (size_t i = 0; i < found.size(); ++i) EXPECT_NEAR(found[i], expected[i], 1e-6) << path << ", value " << i;
  }

  ScratchFolder folder_;
};

TEST_F(KlTool, DirectionsAndMetrics) {
  EXPECT_NEAR(value("p.npy q.npy"), 0.0894502, 1e-7);
  EXPECT_NEAR(value("p.npy q.npy --direction reverse"), 0.0923315, 1e-7);
  EXPECT_NEAR(value("p.npy q.npy --symmetric"), 0.0908909, 1e-7);
  const Json reversed = report("p.npy q.npy --direction reverse --symmetric");
  EXPECT_EQ(reversed.at("/kl_direction") + reversed.at("/kl_symmetric"), "reversetrue");

  const Json batch = report("batch_p.npy batch_q.npy");
  EXPECT_NEAR(std::stod(batch.at("/kl_divergence")), (0.143841 + 0.693147) / 4, 1e-6);
  EXPECT_NEAR(std::stod(batch.at("/kl_max")), 0.693147, 1e-6);
  EXPECT_EQ(batch.at("/kl_min") + " " + batch.at("/rows") + " " + batch.at("/kl_direction"), "0.0 4 forward");
  EXPECT_NE(run_tool("kl p.npy q.npy").out.find("divergence  0.089450"), std::string::npos);
}

TEST_F(KlTool, OutputsKeepTheirAxes) {
  report("batch_p.npy batch_q.npy --reduction none -o rows.npy --gradient g.npy");
  expect_array<double>("rows.npy", "(2, 2)", {0.143841, 0.693147, 0, 0});
  expect_array<double>("g.npy", "(2, 2, 2)", {0.846574, 0.297267, 1.693147, 0, .5, .5, .25, .75});
  report("batch_p.npy batch_q.npy --reduction sum -o total.npy");
  expect_array<double>("total.npy", "()", {0.836988});

  write_file("ones.npy", npy("<f4", "(2, 1, 3)", raw<float>({0, 0, 0, 0, 0, 0})));
  report("ones.npy ones.npy -o mean.csv --gradient g.csv");
  EXPECT_EQ(read_file("mean.csv") + read_file("g.csv"), "0\n0.5,0.5,0.5\n0.5,0.5,0.5\n");
  report("ones.npy ones.npy --reduction sum --gradient g.npy");
  expect_array<float>("g.npy", "(2, 1, 3)", {1, 1, 1, 1, 1, 1});
}

TEST_F(KlTool, InfinityAndItsClip) {
  write_file("half.csv", "-0.6931471805599453,-0.6931471805599453\n");
  write_file("sure.csv", "0,-inf\n");
  const Json infinite = report("half.csv sure.csv");
  EXPECT_EQ(infinite.at("/kl_divergence"), "Infinity");
  EXPECT_TRUE(infinite.contains("/warnings/0"));
  EXPECT_NEAR(value("half.csv sure.csv --clip 100"), 49.653426, 1e-6);
  EXPECT_NEAR(value("sure.csv half.csv"), 0.693147, 1e-6);
}

TEST_F(KlTool, MasksOfEveryForm) {
  write_file("square.npy", npy("|b1", "(2, 2)", raw<uint8_t>({1, 0, 1, 0})));
  write_file("column.csv", "1\n0\n1\n0\n");
  write_file("line.csv", "1,0,1,0\n");
  for (const std::string mask : {"square.npy", "column.csv", "line.csv"}) {
    EXPECT_NEAR(value("batch_p.npy batch_q.npy --mask " + mask), 0.143841 / 2, 1e-6) << mask;
  }
}

TEST_F(KlTool, TypesAndLayouts) {
  write_file("fortran.npy", npy("<f8", "(2, 2, 2)", logs({.5, .5, 1, .25, .5, .5, 0, .75}), true));
  EXPECT_EQ(value("fortran.npy batch_q.npy"), value("batch_p.npy batch_q.npy"));
  // The logits (1, 2) as float16 and as bfloat16, against (2, 1).
  write_file("half.npy", npy("<f2", "(2,)", raw<uint16_t>({0x3c00, 0x4000})));
  write_file("brain.npy", npy("<i2", "(2,)", raw<uint16_t>({0x3f80, 0x4000})));
  write_file("swapped.npy", npy("<f4", "(2,)", raw<float>({2, 1})));
  EXPECT_NEAR(value("half.npy swapped.npy --logits"), std::tanh(0.5), 1e-6);
  EXPECT_NEAR(value("brain.npy swapped.npy --logits --bfloat16"), std::tanh(0.5), 1e-6);
  EXPECT_EQ(check_failure("kl brain.npy swapped.npy", 1, "brain.npy: holds integers"), "");

  write_file("column.csv", "-1\n-2\n");
  EXPECT_NE(run_tool("kl column.csv column.csv").err.find("each row has a single value"), std::string::npos);
  write_file("higher.npy", npy("<f4", "(2,)", raw<float>({3, 4})));
  EXPECT_NE(run_tool("kl half.npy higher.npy").err.find("use the logits option"), std::string::npos);
}

TEST_F(KlTool, FieldsOfABatch) {
  const std::vector p{std::log(.4), std::log(.3), std::log(.3)}, q{std::log(.25), std::log(.25), std::log(.5)};
  io::NpzWriter batch;
  batch.add("new", p);
  batch.add("old", q);
  io::OutputSet files;
  files.add("batch.npz", [&](io::Sink& sink) { batch.write(sink); });
  files.commit();
  EXPECT_NEAR(value("batch.npz:new batch.npz:old"), 0.0894502, 1e-7);
  EXPECT_EQ(check_failure("kl p.npy batch.npz:ref", 1, "batch.npz: "), "");
  EXPECT_NE(run_tool("kl p.npy batch.npz:ref").err.find("'ref'"), std::string::npos);
}

TEST_F(KlTool, BadInputIsNamedAndLeavesNoFile) {
  write_file("nan.npy", npy("<f8", "(2, 2, 2)", raw<double>({0, 0, 0, 0, 0, NAN, 0, 0})));
  write_file("empty.npy", npy("<f4", "(0, 3)", ""));
  write_file("two.csv", "1\n2\n1\n1\n");
  const auto fails = [](const std::string& arguments, int status, const std::string& start) {
    EXPECT_EQ(check_failure("kl " + arguments + " -o out.npy --gradient g.npy", status, start), "");
  };
  fails("batch_p.npy nan.npy", 1, "nan.npy: row 2 at (1, 0), column 1 is NaN");
  fails("batch_p.npy q.npy", 1, "q.npy: has the shape (3), but logp has (2, 2, 2)");
  fails("empty.npy empty.npy", 1, "empty.npy: holds no values");
  fails("p.npy absent.npy", 1, "absent.npy: ");
  fails("batch_p.npy batch_q.npy --mask two.csv", 1, "two.csv: line 2");
  fails("p.npy", 2, "REFERENCE is required");
  fails("p.npy q.npy --clip 0", 2, "--clip: expected a number above 0");
  fails("p.npy q.npy --reduction batchmean", 2, "--reduction: expected mean or sum or none");
}

TEST_F(KlTool, ProbabilitiesAndOverflowsAreNamed) {
  write_file("plain.npy", npy("<f8", "(3,)", raw<double>({.4, .3, .3})));
  EXPECT_NE(run_tool("kl plain.npy q.npy").err.find("take the logarithm"), std::string::npos);
  write_file("large.npy", npy("<f8", "(3,)", raw<double>({800, 1, 1})));
  EXPECT_NE(run_tool("kl large.npy q.npy --clip 5").err.find("the inputs may be logits"), std::string::npos);
}

TEST_F(KlTool, TheGradientCountsAgainstTheMemoryLimit) {
  write_file("zeros.npy", npy("<f2", "(2000, 1000)", std::string(4'000'000, '\0')));
  EXPECT_EQ(run_tool("kl zeros.npy zeros.npy --threads 1 --memory 4M").status, 0);
  EXPECT_EQ(check_failure("kl zeros.npy zeros.npy --threads 1 --memory 4M --gradient g.npy", 1, "the memory limit is"),
            "");
}

}  // namespace
}  // namespace nearkit::test
