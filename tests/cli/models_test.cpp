#include <gtest/gtest.h>

#include "test_files.h"
#include "tool.h"

namespace nearkit::test {
namespace {

class ModelTool : public testing::Test {
 protected:
  ModelTool() {
    write_file("pets.csv", "size,kind,age\n0,cat,0\n10,\"dog, big\",0\n0,cat,2\n10,\"dog, big\",2\n20,=1+1,1\n");
    write_file("rows.npy", npy("<f4", "(4,)", raw<float>({0, 10, 20, 2})));
    write_file("classes.npy", npy("<i2", "(4,)", raw<int16_t>({7, -5, 1000, 7})));
  }

  static Outcome succeed(const std::string& arguments) {
    Outcome outcome = run_tool(arguments);
    EXPECT_EQ(outcome.status, 0) << arguments << ": " << outcome.err;
    return outcome;
  }

  static void expect_fields(const std::string& arguments, const Json& expected) {
    Json json = parse_json(succeed(arguments + " --json").out);
    for (const auto& [key, value] : expected) EXPECT_EQ(json[key], value) << key;
  }

  ScratchFolder folder_;
};

TEST_F(ModelTool, IntegerLabels) {
  expect_fields(
      "train rows.npy classes.npy --per-label 1 --model m.npz",
      {{"/labels/0/label", "-5"}, {"/labels/1/count", "2"}, {"/labels/1/centers", "1"}, {"/labels/1/score", "1.0"}});
  write_file("truth.txt", "7\n7\n3\n7\n");
  const Outcome outcome = succeed("predict m.npz rows.npy --labels l.npy --probabilities p.csv --truth truth.txt");
  EXPECT_EQ(read_file("l.npy"), npy("<i8", "(4,)", raw<int64_t>({7, -5, 1000, 7})));
  EXPECT_NEAR(std::stod(read_file("p.csv")), (1 - 100.0 / 501) / 2, 1e-15);
  EXPECT_NE(outcome.out.find("accuracy    50.00% (2 of 4)\n"), std::string::npos) << outcome.out;
  EXPECT_TRUE(
      outcome.out.ends_with("      -5  7  1000\n"
                            "-5     0  0     0\n"
                            "7      1  2     0\n"
                            "1000   0  0     0\n"
                            "3      0  0     1\n"))
      << outcome.out;
  EXPECT_NE(outcome.err.find("truth.txt: the model lacks the label of 1 row, '3'"), std::string::npos) << outcome.err;
  expect_fields("predict m.npz rows.npy --truth truth.txt", {{"/accuracy", "0.5"},
                                                             {"/labels/1/count", "2"},
                                                             {"/confusion/0/truth", "7"},
                                                             {"/confusion/0/predicted", "-5"},
                                                             {"/confusion/0/count", "1"}});
}

TEST_F(ModelTool, TextLabelsAndColumnsByName) {
  const Outcome trained = succeed("train pets.csv pets.csv:kind --per-label 2 --model m.npz");
  EXPECT_NE(trained.err.find("label '=1+1' has only 1 distinct row, so"), std::string::npos) << trained.err;
  write_file("new.csv", "id,age,size\n500,0,9\n600,9,0\n700,1,19\n");
  succeed("predict m.npz new.csv --labels l.csv");
  EXPECT_EQ(read_file("l.csv"), "\"dog, big\"\ncat\n'=1+1\n");
  succeed("predict m.npz new.csv --labels l.npy");
  for (const std::string truth : {"l.csv", "l.npy"}) {
    expect_fields("predict m.npz new.csv --truth " + truth, {{"/accuracy", "1.0"}, {"/confusion/0/truth", "=1+1"}});
  }
  expect_fields("predict m.npz pets.csv --truth pets.csv:kind", {{"/accuracy", "1.0"}});
  write_file("short.csv", "size,weight\n1,2\n");
  EXPECT_EQ(check_failure("predict m.npz short.csv", 1, "short.csv: "), "");
}

TEST_F(ModelTool, AKMeansModelRepeatsItsFit) {
  for (const std::string metric : {"l2", "cosine"}) {
    write_file("points.csv", "a,b,c\n1,0,5\n100,1,5\n0,1,5\n1,3,5\n");
    succeed("kmeans points.csv -k 2 --columns b,a --model m.npz --labels fit.npy --metric " + metric);
    const Outcome outcome = succeed("predict m.npz points.csv --labels again.npy --truth fit.npy");
    EXPECT_EQ(read_file("again.npy"), read_file("fit.npy"));
    EXPECT_TRUE(outcome.out.ends_with("accuracy    100.00% (4 of 4)\npurity      100.00% (4 of 4)\n")) << outcome.out;
  }
  write_file("kinds.txt", "flat\nflat\nsteep\nflat\n");
  expect_fields("predict m.npz points.csv --truth kinds.txt", {{"/accuracy", "0.0"}, {"/purity", "0.75"}});
  EXPECT_EQ(check_failure("predict m.npz points.csv --probabilities p.csv", 1, "m.npz: its metric is cosine"), "");
}

TEST_F(ModelTool, KMeansTakesColumnsAndDrawsThem) {
  write_file("start.csv", "age,size\n0,0\n0,15\n");
  succeed("kmeans pets.csv -k 2 --columns size,age --init start.csv --centers c.csv --plot p.png");
  EXPECT_EQ(read_file("c.csv"), "0,1\n13.333333333333334,1\n");
  EXPECT_TRUE(read_file("p.png").starts_with("\x89PNG"));
  EXPECT_EQ(check_failure("kmeans rows.npy -k 2 --plot p.jpg", 2, "p.jpg: the name must end in .png"), "");
}

TEST_F(ModelTool, ManyLabelsGetAListOfMistakes) {
  std::string table = "x,label,truth\n";
  for (int i = 0; i < 40; ++i)
    table += std::to_string(i) + "," + std::to_string(i) + "," + std::to_string(i | 1) + "\n";
  write_file("many.csv", table);
  succeed("train many.csv:x many.csv:label --per-label 1 --model m.npz");
  const Outcome outcome = succeed("predict m.npz many.csv --truth many.csv:truth");
  EXPECT_TRUE(outcome.out.ends_with("1  39 taken for 38\n")) << outcome.out;
}

TEST_F(ModelTool, Failures) {
  succeed("train rows.npy classes.npy --per-label 1 --model m.npz");
  write_file("wide.npy", npy("<f4", "(1, 2)", raw<float>({0, 1})));
  write_file("cut.npz", read_file("m.npz").substr(0, 500));
  EXPECT_EQ(
      check_failure("predict m.npz wide.npy --labels l.csv", 1, "wide.npy: there are 2 columns, but the model has 1"),
      "");
  EXPECT_EQ(check_failure("train pets.csv kind --per-label 1 --model n.npz", 1,
                          "kind: there is no such file; for a column of the data, write pets.csv:kind"),
            "");
  EXPECT_EQ(check_failure("predict cut.npz rows.npy", 1, "cut.npz: damaged"), "");
  EXPECT_EQ(check_failure("predict rows.npy m.npz", 1, "rows.npy: is not a .npz archive"), "");
  EXPECT_EQ(check_failure("train wide.npy classes.npy --per-label 1 --model n.npz", 1, "classes.npy: there are 4"), "");
  EXPECT_EQ(
      check_failure("train rows.npy classes.npy --per-label 1 --model n.csv", 2, "n.csv: the name must end in .npz"),
      "");
  EXPECT_EQ(check_failure("train rows.npy classes.npy --per-label 0 --model n.npz", 2, "--per-label"), "");
}

TEST_F(ModelTool, TheLabelsNeverBecomeData) {
  write_file("d.csv", "w,a,y\n1,0.5,0\n2,7.5,1\n3,0.25,0\n");
  expect_fields("train ./d.csv d.csv:y --per-label 1 --model m.npz", {{"/columns", "2"}});
  expect_fields("kmeans d.csv -k 2 --weights ./d.csv:w", {{"/columns", "2"}});
  EXPECT_EQ(check_failure("train d.csv d.csv:y --columns 1- --per-label 1 --model n.npz", 1,
                          "d.csv: column 2 ('y') holds the labels"),
            "");
}

TEST_F(ModelTool, NoColumnIsGuessedInSilence) {
  write_file("cases.csv", "t,T\n0,1\n5,9\n");
  write_file("other.csv", "t,temp\n0,1\n");
  succeed("kmeans cases.csv -k 2 --model m.npz");
  EXPECT_EQ(check_failure("predict m.npz other.csv", 1, "other.csv: has no column 'T'"), "");
  write_file("twice.csv", "x,x\n0,1\n5,9\n");
  succeed("kmeans twice.csv -k 2 --model m.npz");
  EXPECT_EQ(succeed("predict m.npz twice.csv").err, "");
  EXPECT_EQ(check_failure("predict m.npz other.csv", 1, "other.csv: its columns 't', 'temp' cannot be matched"), "");
  expect_fields("predict m.npz m.npz:centers", {{"/rows", "2"}});
}

TEST_F(ModelTool, TheTruthIsTextWhereTheLabelsAre) {
  write_file("all.csv", "x,kind\n0,1.0\n5,2.5\n9,other\n12,NA\n");
  write_file("some.csv", "x,kind\n0,1.0\n5,2.5\n");
  expect_fields("train all.csv all.csv:kind --per-label 1 --model m.npz --literal", {{"/labels/2/label", "NA"}});
  expect_fields("predict m.npz some.csv --truth some.csv:kind", {{"/accuracy", "1.0"}});
}

}  // namespace
}  // namespace nearkit::test
