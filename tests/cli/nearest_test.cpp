#include <gtest/gtest.h>

#include <algorithm>

#include "test_files.h"
#include "tool.h"

namespace nearkit::test {
namespace {

class NearestTool : public testing::Test {
 protected:
  NearestTool() {
    write_file("base.csv", "x,y\n1,0\n0,2\n3,3\n");
    write_file("queries.csv", "y,x\n0,2\n3,0\n");
  }

  ScratchFolder folder_;
};

TEST_F(NearestTool, MatchesColumnsByName) {
  const Outcome outcome = run_tool("nearest base.csv queries.csv -k 2 --indices i.csv --distances d.csv");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(read_file("i.csv"), "0,1\n1,2\n");
  EXPECT_EQ(read_file("d.csv"), "1,8\n1,9\n");
  EXPECT_NE(outcome.out.find("query 1     1 (1), 2 (9)\n"), std::string::npos) << outcome.out;
}

TEST_F(NearestTool, OtherNamesAreTakenInOrderOnlyIfTheyAreNumberedOrPicked) {
  write_file("other.csv", "b,a\n0,2\n");
  write_file("numbered.csv", "V1,V2\n0,2\n");
  EXPECT_EQ(check_failure("nearest base.csv other.csv", 1, "other.csv: its columns 'b', 'a' cannot be matched"), "");
  EXPECT_EQ(run_tool("nearest base.csv other.csv:a,b --indices -").out, "0\n");
  EXPECT_EQ(run_tool("nearest base.csv numbered.csv --indices -").out, "1\n");
}

TEST_F(NearestTool, ARowCounterIsNoFeature) {
  write_file("r.csv", "rownames,x\n1,0.1\n2,0.9\n3,0.1\n4,0.9\n");
  EXPECT_EQ(run_tool("nearest r.csv --indices -").out, "2\n3\n0\n1\n");
  EXPECT_EQ(run_tool("nearest r.csv --columns rownames,x --indices -").out, "1\n0\n1\n2\n");
}

TEST_F(NearestTool, DotGivesTheLargestFirst) {
  const Json json = parse_json(run_tool("nearest base.csv queries.csv -k 3 --metric dot --distances d.csv --json").out);
  EXPECT_EQ(json.at("/queries"), "2");
  EXPECT_EQ(read_file("d.csv"), "6,2,0\n9,6,0\n");
}

TEST_F(NearestTool, WithoutQueriesSearchesTheBaseForItsOwnRows) {
  write_file("mask.csv", "keep\n1\n0\n1\n");
  EXPECT_EQ(run_tool("nearest base.csv --pairs -").out, "query,index,distance\n0,1,5\n1,0,5\n2,1,10\n");
  EXPECT_EQ(run_tool("nearest base.csv --allowed mask.csv --indices -").out, "2\n0\n0\n");
  const Json json = parse_json(run_tool("nearest base.csv --radius 10 --pairs p.csv --json").out);
  EXPECT_EQ(json.at("/pairs"), "4");
  EXPECT_EQ(read_file("p.csv"), "query,index,distance\n0,1,5\n1,0,5\n1,2,10\n2,1,10\n");
}

TEST_F(NearestTool, StreamsMorePairsThanFitInMemory) {
  std::string rows;
  for (int i = 0; i < 300; ++i) rows += std::to_string(i) + "\n";
  write_file("line.csv", rows);
  ASSERT_EQ(run_tool("nearest line.csv --radius 1e9 --pairs all.csv").status, 0);
  ASSERT_EQ(run_tool("nearest line.csv --radius 1e9 --pairs parts.csv --memory 1M --threads 1").status, 0);
  EXPECT_EQ(std::ranges::count(read_file("all.csv"), '\n'), 1 + 300 * 299);
  EXPECT_TRUE(read_file("parts.csv") == read_file("all.csv"));
}

TEST_F(NearestTool, WritesGroups) {
  write_file("parts.csv", "part\na\nb\nb\n");
  EXPECT_EQ(run_tool("nearest base.csv --radius 10 --groups -").out, "0\n0\n0\n");
  EXPECT_EQ(run_tool("nearest base.csv --radius 10 --groups - --partition parts.csv").out, "0\n1\n1\n");
  EXPECT_EQ(parse_json(run_tool("nearest base.csv --radius 5 --groups g.npy --save-index i --json").out).at("/groups"),
            "2");
  EXPECT_EQ(run_tool("nearest i --radius 5 --groups -").out, "0\n0\n2\n");
  write_file("zero.csv", "x,y\n1,1\n0,0\n");
  EXPECT_EQ(check_failure("nearest zero.csv --metric cosine --radius 1 --groups g.csv", 1, "zero.csv: line 3 is zero"),
            "");
  EXPECT_EQ(check_failure("nearest zero.csv --radius 1 --groups g.csv --partition base.csv:x", 1,
                          "base.csv: there are 3 labels for 2 rows"),
            "");
  EXPECT_EQ(check_failure("nearest base.csv --groups g.csv", 2, "--groups needs --radius"), "");
  EXPECT_EQ(check_failure("nearest base.csv --partition parts.csv", 2, "--partition is for --groups"), "");
  EXPECT_EQ(check_failure("nearest base.csv base.csv --radius 1 --groups g.csv", 2, "--groups is for the rows"), "");
  EXPECT_EQ(check_failure("nearest base.csv --radius 1 --groups g.csv --metric dot", 2, "--groups needs the metric"),
            "");
}

TEST_F(NearestTool, ASavedIndexKeepsItsMetricAndItsColumnsNames) {
  ASSERT_EQ(run_tool("nearest base.csv --metric dot --save-index base.index").status, 0);
  EXPECT_EQ(run_tool("nearest base.index queries.csv -k 3 --distances -").out, "6,2,0\n9,6,0\n");
  EXPECT_EQ(run_tool("nearest base.index queries.csv --radius 9 --pairs -").out, "query,index,distance\n1,2,9\n");
  EXPECT_EQ(check_failure("nearest base.index --metric l2", 1, "base.index: the index is for the metric dot"), "");
  write_file("cut.index", read_file("base.index").substr(0, 200));
  EXPECT_EQ(check_failure("nearest cut.index", 1, "cut.index: the index is truncated"), "");
}

TEST_F(NearestTool, NamesTheFileAndThePlace) {
  write_file("zero.csv", "x,y\n1,1\n0,0\n");
  write_file("wide.csv", "1,2,3\n");
  EXPECT_EQ(check_failure("nearest base.csv zero.csv --metric cosine --indices i.csv", 1, "zero.csv: line 3 is zero"),
            "");
  EXPECT_EQ(check_failure("nearest base.csv queries.csv -k 4", 1, "base.csv: k is 4, but must be from 1 to the"), "");
  EXPECT_EQ(check_failure("nearest base.csv wide.csv", 1, "wide.csv: there are 3 columns, but the base has 2"), "");
  EXPECT_EQ(check_failure("nearest zero.csv --metric cosine --radius 1 --pairs p.csv", 1, "zero.csv: line 3 is zero"),
            "");
  EXPECT_EQ(check_failure("nearest zero.csv --metric cosine --save-index i", 1, "zero.csv: line 3 is zero"), "");
  EXPECT_EQ(check_failure("nearest base.csv --allowed base.csv:x", 1,
                          "base.csv: line 4, column 0 ('x') is 3, but must be 0 or 1"),
            "");
  EXPECT_EQ(check_failure("nearest base.csv --radius 1 -k 2", 2, "give either -k or --radius"), "");
  EXPECT_EQ(check_failure("nearest base.csv --radius 1 --indices i.csv", 2, "with --radius"), "");
}

}  // namespace
}  // namespace nearkit::test
