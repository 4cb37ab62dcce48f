// From a table as people save it to an answer: --missing, --standardize, --annotate, --summary and a range of k.
#include <gtest/gtest.h>

#include <cmath>
#include <regex>

#include "nearkit/io.h"
#include "nearkit/nearkit.h"
#include "test_files.h"
#include "tool.h"

namespace nearkit::test {
namespace {

/// `kg` tells two groups apart, and `cost` is noise of a far larger scale.
const std::string kTable =
    "id,kg,cost,note\n"
    "a,1.5,1000,plain\n"
    "b,1.5,3000,\"one, two\"\n"
    "c,,2000,=1+1\n"
    "d,2.5,1500,\"say \"\"hi\"\" \"\n"
    ",,,\n"
    "e,2.5,2500,\n"
    "f,1.5,NA,café\n";

const std::string kFit = " -k 2 --missing skip --standardize --init start.csv";

class RawTable : public testing::Test {
 protected:
  RawTable() {
    write_file("t.csv", kTable + ",,,\n");
    write_file("start.csv", "cost,kg\n2000,1\n2000,3\n");
  }

  static Outcome run(const std::string& arguments, const std::string& before = "") {
    Outcome outcome = run_tool(arguments, before);
    EXPECT_EQ(outcome.status, 0) << arguments << "\n" << outcome.err;
    return outcome;
  }

  static bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }
  static std::string replaced(const std::string& text, const char* from, const char* to) {
    return std::regex_replace(text, std::regex(from), to);
  }

  ScratchFolder folder_;
};

TEST_F(RawTable, EveryOutputLinesUpWithTheInput) {
  const Outcome outcome =
      run("kmeans t.csv --labels l.csv --centers c.csv --annotate a.csv --summary s.csv --plot p.png --json" + kFit);
  EXPECT_EQ(read_file("l.csv"), "0\n0\n-1\n1\n-1\n1\n-1\n");
  EXPECT_EQ(read_file("c.csv"), "1.5,2000\n2.5,2000\n");
  EXPECT_EQ(read_file("s.csv"), "cluster,size,kg,cost\n0,2,1.5,2000\n1,2,2.5,2000\n");
  EXPECT_EQ(read_file("a.csv"),
            "id,kg,cost,note,cluster\n"
            "a,1.5,1000,plain,0\n"
            "b,1.5,3000,\"one, two\",0\n"
            "c,,2000,'=1+1,\n"
            "d,2.5,1500,\"say \"\"hi\"\" \",1\n"
            ",,,,\n"
            "e,2.5,2500,,1\n"
            "f,1.5,NA,café,\n");
  EXPECT_EQ(parse_json(outcome.out).at("/skipped"), "3");
  EXPECT_TRUE(has(outcome.err, "t.csv: skipped 3 of 7 rows for missing values; column 1 ('kg') lacks the most, 2"))
      << outcome.err;
  EXPECT_TRUE(has(run("kmeans a.csv --columns kg,cost --annotate b.csv" + kFit).err, "the added one is 'cluster_2'"));
}

TEST_F(RawTable, VariantsGiveTheSameAnswer) {
  const std::string semicolons = replaced(replaced(kTable, ",(?! )", ";"), "\\.5", ",5");
  run("kmeans t.csv --annotate a.csv" + kFit);
  const std::string annotated = read_file("a.csv");
  for (const std::string& variant :
       {replaced(kTable, "\n", "\r\n"), replaced(kTable, ",(?! )", "\t"), "Survey of 2020\n\n" + kTable, semicolons}) {
    write_file("v.csv", variant);
    run("kmeans v.csv --annotate a.csv" + kFit);
    EXPECT_EQ(read_file("a.csv"),
              variant == semicolons ? replaced(replaced(annotated, ",(?! )", ";"), "\\.5", ",5") : annotated);
  }
  write_file("v.csv", "\xef\xbb\xbf# x|y\n1,5|2\n");
  run("kmeans v.csv -k 1 --annotate a.csv");
  EXPECT_EQ(read_file("a.csv"), "\xef\xbb\xbf# x,y,cluster\n\"1,5\",2,0\n");
  write_file("v.csv", "7 8\n");
  run("kmeans v.csv -k 1 --annotate a.tsv --summary s.csv");
  EXPECT_EQ(read_file("a.tsv"), "7\t8\t0\n");
  EXPECT_EQ(read_file("s.csv"), "cluster,size,\"column 0\",\"column 1\"\n0,1,7,8\n");
}

TEST_F(RawTable, TheModelKeepsTheScaling) {
  run("kmeans t.csv --model m.npz --labels l.csv --annotate a.csv" + kFit);
  run("predict m.npz t.csv --missing skip --labels l2.csv --annotate a2.csv --probabilities p.csv");
  EXPECT_EQ(read_file("l2.csv"), read_file("l.csv"));
  EXPECT_EQ(read_file("a2.csv"), read_file("a.csv"));
  EXPECT_TRUE(read_file("p.csv").ends_with("\nnan,nan\n"));
  const auto model = std::get<KMeansModel>(io::load_model("m.npz"));
  EXPECT_EQ(model.centers.values, (std::vector<double>{-1, 0, 1, 0}));
  EXPECT_EQ(model.means, (std::vector<double>{2, 2000}));
  EXPECT_DOUBLE_EQ(model.scales.at(1), std::sqrt(625'000));

  write_file("flat.csv", "x,y\n0.1,1\n0.1,3\n0.1,2\n");
  run("kmeans flat.csv -k 1 --standardize --centers c.csv");
  EXPECT_EQ(read_file("c.csv"), "0.1,2\n");
}

TEST_F(RawTable, RoundingNoiseIsNotScaledUp) {
  const auto counts = [](const std::string& usual, const std::string& odd) {
    std::string table = "x,c\n";
    for (const int x : {1, 2, 3, 11, 12, 13, 21, 22, 23})
      table += std::to_string(x) + "," + (x == 2 ? odd : usual) + "\n";
    write_file("n.csv", table);
    const Json json = parse_json(run("kmeans n.csv --standardize -k 3 --n-init 20 --json").out);
    return json.at("/counts/0") + json.at("/counts/1") + json.at("/counts/2");
  };
  EXPECT_EQ(counts("0.3", "0.30000000000000004"), "333");
  EXPECT_EQ(counts("-1", "-1.00000000000001"), "333");
  EXPECT_EQ(counts("3e20", "3.000000000000001e20"), "333");
  EXPECT_TRUE(has(counts("1e-20", "2e-20"), "1")) << "a small unit is no noise";
  EXPECT_TRUE(has(counts("1700000000000000", "1700000000000001"), "1")) << "nor is a step of one in a count";

  write_file("n.npy", npy("<f4", "(4, 2)", raw<float>({1, 0.3F, 2, std::nextafter(0.3F, 1.0F), 11, 0.3F, 12, 0.3F})));
  run("kmeans n.npy --standardize -k 2 --model m.npz");
  EXPECT_EQ(std::get<KMeansModel>(io::load_model("m.npz")).scales.at(1), 1);
}

TEST_F(RawTable, ACopiedFormulaStaysText) {
  const std::string table = "x,=name\n-1,=1+1\n+2,\" @SUM(A1,A2)\"\n-3e1,-A1\n4,-5%\n5,-\n6,2020-01-31\n7,'=1\n";
  write_file("f.csv", table);
  run("kmeans f.csv --columns x -k 1 --model m.npz --annotate a.csv");
  EXPECT_EQ(
      read_file("a.csv"),
      "x,'=name,cluster\n-1,'=1+1,0\n+2,\"' @SUM(A1,A2)\",0\n-3e1,'-A1,0\n4,-5%,0\n5,-,0\n6,2020-01-31,0\n7,'=1,0\n");
  run("predict m.npz f.csv --annotate b.csv");
  EXPECT_EQ(read_file("b.csv"), read_file("a.csv"));
  for (const std::string command : {"kmeans f.csv --columns x -k 1", "predict m.npz f.csv"}) {
    run(command + " --annotate b.csv --verbatim");
    EXPECT_EQ(replaced(read_file("b.csv"), ",(0|cluster)\n", "\n"), table);
  }
}

TEST_F(RawTable, TheNumberOfRowsTellsThatAFirstWeightIsNoHeader) {
  write_file("w.csv", "0\n1.5\n");
  run("kmeans start.csv -k 1 --weights w.csv --centers c.csv");
  EXPECT_EQ(read_file("c.csv"), "2000,3\n");
  EXPECT_EQ(check_failure("kmeans w.csv -k 1", 1, "w.csv: line 1 may name the columns"), "");
}

TEST_F(RawTable, WarnsOfAColumnThatDrownsTheOthers) {
  const std::string warning = "column 2 ('cost') holds 99.9% of the variance";
  EXPECT_TRUE(has(run("kmeans t.csv -k 2 --missing skip").err, warning));
  for (const std::string other : {"--standardize", "--columns cost", "--metric cosine"}) {
    EXPECT_FALSE(has(run("kmeans t.csv -k 2 --missing skip " + other).err, "variance")) << other;
  }
}

TEST_F(RawTable, ARangeKeepsTheHighestSilhouette) {
  const std::vector<double> points{0, 1, 2, 50, 51, 53, 100, 102, 103};
  write_file("line.npy", npy("<f8", "(9, 1)", raw(points)));
  const Json json = parse_json(run("kmeans line.npy -k 2-5 --labels l.csv --plot p.png --json").out);
  EXPECT_EQ(json.at("/k"), "3");
  const MatrixView data(points.data(), 9, 1);
  for (int k = 2; k <= 5; ++k) {
    const KMeansResult fit = kmeans(data, k);
    const std::string trial = "/trials/" + std::to_string(k - 2);
    EXPECT_EQ(std::stod(json.at(trial + "/inertia")), fit.inertia);
    EXPECT_EQ(std::stod(json.at(trial + "/silhouette")), silhouette_score(data, fit.labels).score);
  }
  run("kmeans line.npy -k 3 --labels l3.csv");
  EXPECT_EQ(read_file("l.csv"), read_file("l3.csv"));
  write_file("two.csv", "5\n5\n5\n9\n9\n9\n");
  EXPECT_EQ(parse_json(run("kmeans two.csv -k 2-4 --json").out).at("/k"), "2") << "all tie";
}

TEST_F(RawTable, ARangeSeesAClusterThatItsSampleMisses) {
  std::vector<double> points(100'000);
  for (int i = 0; i < 100'000; ++i) points[i] = i / 1e5;
  points.back() = 1000;
  write_file("line.npy", npy("<f8", "(100000, 1)", raw(points)));
  const Json json = parse_json(run("kmeans line.npy -k 2-3 --json").out);
  EXPECT_EQ(json.at("/k"), "2");
  EXPECT_NEAR(std::stod(json.at("/trials/0/silhouette")), 0.9997, 1e-4);
}

TEST_F(RawTable, ARangeCountsWeightsAsCopies) {
  write_file("counts.csv", "x,n\n0,1\n1,2\n50,3\n51,1\n100,2\n103,1\n900,0\n901,0\n");
  write_file("copies.csv", "0\n1\n1\n50\n50\n50\n51\n100\n100\n103\n");
  const Json weighted = parse_json(run("kmeans counts.csv --weights counts.csv:n -k 3-3 --json").out);
  const Json copied = parse_json(run("kmeans copies.csv -k 3-3 --json").out);
  EXPECT_NEAR(std::stod(weighted.at("/trials/0/silhouette")), std::stod(copied.at("/trials/0/silhouette")), 1e-12);
}

TEST_F(RawTable, WeightsAndLabelsSkipWithTheirRows) {
  write_file("w.csv", "x,w,kind\n1,1,18-24\n9,,18-24\n,5,old\n3,3,18-24\n7,1,\n20,1,\"old \"\n");
  run("kmeans w.csv -k 1 --weights w.csv:w --missing skip --summary s.csv");
  EXPECT_EQ(read_file("s.csv"), "cluster,size,x\n0,4,6.166666666666667\n");
  run("train w.csv w.csv:kind --weights w.csv:w --per-label 1 --missing skip --literal --model m.npz");
  EXPECT_EQ(std::get<PerLabelModel>(io::load_model("m.npz")).centers.values, (std::vector{2.5, 20.0}));

  run("predict m.npz w.csv --missing skip --labels l.csv");
  EXPECT_EQ(read_file("l.csv"), "'18-24\n'18-24\n\"\"\n'18-24\n'18-24\n\"old \"\n");
  EXPECT_EQ(parse_json(run("predict m.npz w.csv --missing skip --truth l.csv --json").out).at("/accuracy"), "1.0");
  run("predict m.npz w.csv --missing skip --annotate a.csv --verbatim");
  EXPECT_TRUE(read_file("a.csv").starts_with("x,w,kind,label\n1,1,18-24,18-24\n9,,18-24,18-24\n,5,old,\n"));
}

TEST_F(RawTable, NamesWhatIsWrong) {
  const auto expect = [](const std::string& arguments, int status, const std::string& start) {
    EXPECT_EQ(check_failure(arguments, status, start), "") << arguments;
  };
  write_file("inf.csv", "x,y\n1,\n2,3\n4,inf\n");
  write_file("none.csv", "x,y\n1,\n,3\n");
  write_file("a.npy", npy("<f8", "(3, 1)", raw<double>({1, NAN, 2})));
  expect("kmeans t.csv -k 2", 1,
         "t.csv: line 4, column 1 ('kg') is empty; to leave out such rows, give --missing skip");
  expect("kmeans inf.csv -k 1 --missing skip", 1, "inf.csv: line 4, column 1 ('y') is infinite");
  expect("kmeans inf.csv -k 1 --missing skip --standardize", 1, "inf.csv: line 4, column 1 ('y') is infinite");
  expect("kmeans none.csv -k 1 --missing skip", 1, "none.csv: every row has a missing value; column 0 ('x')");
  expect("kmeans a.npy -k 1 --annotate o.csv", 1, "a.npy: is no table of text");
  expect("kmeans a.npy -k 2-3 --missing skip", 1, "k is 2-3, but a silhouette of 2 rows");
  expect("kmeans t.csv --annotate t.csv" + kFit, 2, "t.csv: this output would overwrite the input");
  for (const std::string k : {"1-3", "3-2", "2-", "2-3-4"}) expect("kmeans t.csv -k " + k, 2, "-k: expected a range");
  expect("kmeans t.csv -k 2-3 --init start.csv", 2, "a file of centers");
  expect("kmeans t.csv -k 2 --standardize --metric cosine", 2, "--standardize");
  expect("kmeans t.csv -k 2 --encoding klingon", 2, "--encoding: expected a name");
}

TEST_F(RawTable, ALabelTooLongToPadIsNamed) {
  std::string table = "x,kind\n0," + std::string(1'000'000, 'w') + "\n";
  for (int i = 0; i < 2000; ++i) table += "1,k" + std::to_string(i) + "\n";
  write_file("long.csv", table);
  const Outcome outcome = run_tool("train long.csv long.csv:kind --per-label 1 --model m.npz");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(has(outcome.err, "www...' has 1000000 characters, and .npy pads all 2001 texts")) << outcome.err;
}

TEST_F(RawTable, AReportThatCannotBePrintedLeavesTheFiles) {
  write_file("z.csv", "old");
  for (const std::string command :
       {"kmeans start.csv -k 1 --standardize --labels", "nearest start.csv start.csv --json --indices"}) {
    EXPECT_EQ(check_failure(command + " z.csv >/dev/full", 1, "standard output: cannot write"), "");
    EXPECT_EQ(read_file("z.csv"), "old");
  }
}

TEST_F(RawTable, AnInputThatChangesIsAnError) {
  // The tool has mapped its data by the time it opens the pipe, and waits there until the change is made.
  const auto while_reading = [](const std::string& change) {
    return "(exec 3>pipe; " + change + "; yes 1 | head -4096 >&3) & ";
  };
  ASSERT_EQ(run_program("mkfifo", "pipe").status, 0);
  for (const char* change :
       {"truncate -s 200 d.npy", "sleep 0.05; printf 12345678 | dd of=d.npy bs=8 seek=99 conv=notrunc status=none"}) {
    write_file("d.npy", npy("<f8", "(4096, 2)", raw(std::vector<double>(8192, 1))));
    EXPECT_EQ(check_failure("kmeans d.npy -k 1 --weights pipe --labels l.csv", 1,
                            "d.npy: the file changed while it was being read", while_reading(change)),
              "");
  }
  // A table has been copied by then, unless it is to be written back. A file that is replaced stays as it was.
  const std::string table = "x\n" + replaced(std::string(4096, '7'), "7", "7\n");
  write_file("d.csv", table);
  run("kmeans d.csv -k 1 --weights pipe", while_reading(": >d.csv"));
  write_file("d.csv", table);
  EXPECT_EQ(check_failure("kmeans d.csv -k 1 --weights pipe --annotate a.csv", 1, "d.csv: the file changed",
                          while_reading(": >d.csv")),
            "");
  run("kmeans d.npy -k 1 --weights pipe", while_reading("mv d.csv d.npy"));
}

TEST_F(RawTable, KlTakesTheTableOptions) {
  write_file("p.csv", "a;b\n-1.204;-0.357\n");
  write_file("q.csv", "a;b\n-1.204;-1.357\n");
  EXPECT_NEAR(std::stod(parse_json(run("kl p.csv q.csv --decimal point --json").out).at("/kl_divergence")), 0.7, 1e-3);
}

}  // namespace
}  // namespace nearkit::test
