#include <gtest/gtest.h>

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

TEST_F(NearestTool, DotGivesTheLargestFirst) {
  const Json json = parse_json(run_tool("nearest base.csv queries.csv -k 3 --metric dot --distances d.csv --json").out);
  EXPECT_EQ(json.at("/queries"), "2");
  EXPECT_EQ(read_file("d.csv"), "6,2,0\n9,6,0\n");
}

TEST_F(NearestTool, NamesTheFileAndThePlace) {
  write_file("zero.csv", "x,y\n1,1\n0,0\n");
  write_file("wide.csv", "1,2,3\n");
  EXPECT_EQ(check_failure("nearest base.csv zero.csv --metric cosine --indices i.csv", 1, "zero.csv: line 3 is zero"),
            "");
  EXPECT_EQ(check_failure("nearest base.csv queries.csv -k 4", 1, "base.csv: k is 4, but must be from 1 to the"), "");
  EXPECT_EQ(check_failure("nearest base.csv wide.csv", 1, "wide.csv: there are 3 columns, but the base has 2"), "");
}

}  // namespace
}  // namespace nearkit::test
