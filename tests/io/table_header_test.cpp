// Where a table starts and ends, and which line names its columns.
#include "reading.h"

namespace nearkit::test {
namespace {

TEST(Table, TitlesAreSkippedWithAWarning) {
  for (const char* title : {"Survey\n", "Survey 2024\n\n", "Survey,\n,\n", "North, south, and east\n", "# A note\n",
                            "Made by,Ann\nVersion,2\n\n", "\"Big\" survey\n", "2024\n"}) {
    expect_read(title + std::string("x,y\n1.5,-2\n1234.25,4\n"), clean, "above the table");
  }
  expect_read("Survey\n1.5,-2\n1234.25,4\n", clean, "starts on line 2");
  expect_read("Survey\n\"\"\nx\n1\n", {1}, "starts on line 3");
  expect_read("A long title\nx y\n1.5 -2\n1234.25 4\n", clean, "starts on line 2");
}

TEST(Table, ABadFirstRowIsNeitherATitleNorAHeader) {
  for (const char* row : {"1,\n", ",1\n", "1,x\n", "NA,NA\n", "1\n"})
    expect_read(row + std::string("3,4\n5,6\n"), {}, "line 1");
  for (const char* row : {"m,kg\n", "NA,NA\n", "1,\n", "x,\n"}) {
    expect_read("x,y\n" + std::string(row) + "3,4\n5,6\n", {}, "line 2");
  }
  expect_read("x\nbad\n1\n2\n", {}, "line 2, column 0 ('x') is 'bad'");
}

TEST(Table, NeitherASecondTableNorANoteIsDropped) {
  const std::string two = "x,y\n1,2\n\nu,v,w\n1,2,3\n4,5,6\n";
  expect_read(two, {}, "line 2 holds numbers, but another table seems to start on line 4");
  expect_read(two, {1, 2, 3, 4, 5, 6}, "", "", {.header_line = 4});
  expect_read("x,y\n1,2\n\nSource: a book\n", {}, "if 'Source: a book' is a note, remove it");
}

TEST(Table, RowNamesFromRHaveNoCellInTheHeader) {
  expect_read("\"x\" \"y\"\n\"1\" 1.5 -2\n\"2\" 1234.25 4\n", clean, "rows' numbers");
  expect_read("\"x\",\"y\"\n\"a\",1.5,-2\n\"b\",1234.25,4\n", {-2, 4}, "", "y");
  expect_read("\"x\",\"y\"\n1,5,2\n2,5,4\n", {}, "line 2 has 3 cells");
}

TEST(Table, NumbersThatAreSurelyNamesAreTheHeader) {
  for (const char* file : {"0,1,2\n0.5,1.5,2.0\n", "0,1,2,label\n0.5,1.5,2.0,a\n", "id,5,10,20\nAnn,0.5,1.5,2\n",
                           ",5,10,20\nAnn,0.5,1.5,2\n", ",9,7.5,3\n0,0.5,1.5,2\n", "land,2019,2020,2021\nA,0.5,1.5,2\n",
                           "\"7\",\"3\",\"4\"\n0.5,1.5,2\n"}) {
    const Reading reading = read(file);
    EXPECT_EQ(reading.values, (Values{0.5, 1.5, 2})) << file << reading.said;
  }
  EXPECT_EQ(read(",0\n0,1.5\n1,2.5\n").values, (Values{1.5, 2.5}));
}

TEST(Table, NumbersThatMayBeNamesTakeAnOption) {
  for (const char* file : {"0,1,2\n5,3,8\n1,1,4\n", "0,1\n0.5,1.5\n", "0,1\n10,20\n", "0\n1.5\n", "0,c\n10,a\n",
                           "site,1,2,3\na,5,3,8\nb,1,1,4\n", "site,5,10\na,5.5,3.5\nb,7.5,12.5\n",
                           "site,5,10\nS1,5,3\nS2,7,12\n", "id,20,10\na,15,3\nb,7,12\n", "400,450,500\n1,2,3\n3,2,1\n",
                           "5,c\n7,a\n3,b\n4,a\n6,b\n", "2019,2020\n2010,2015\n"}) {
    expect_read(file, {}, "line 1 may name the columns or be a row; give --header 1 or --header none");
    const Reading named = read(file, "", {.header_line = 1}), plain = read(file, "", {.header_line = 0});
    EXPECT_FALSE(named.values.empty() || named.names.empty()) << file << named.said;
    EXPECT_GT(plain.values.size(), named.values.size()) << file << plain.said;
    EXPECT_EQ(read(file, "", {.doubtful_header = 1}).values, named.values) << file;
    EXPECT_EQ(read(file, "", {.literal = true}).values, plain.values) << file;
  }
}

TEST(Table, AnOrdinaryFirstRowIsARow) {
  for (const char* file :
       {"4,5,6\n1,2,3\n3,2,1\n", "0\n5\n", "0,1\n1,2\n", "0,a\n1,b\n", "0\n0.5\n1\n", "0,1\n0.5,2\n1,3.5\n",
        "0,0,0\n0.5,1.5,2.5\n1.5,2.5,3.5\n", "1,2\n1.5,2.5\n3.5,4.5\n", "1,cat\n5,dog\n6,dog\n",
        "Ann,1.5,2\nBo,2.5,3\n", "\"1\",\"2\"\n\"3\",\"7\"\n", "\"1,5\",\"2,5\"\n3,7\n"}) {
    const Reading reading = read(file);
    EXPECT_TRUE(reading.names.empty() && !reading.values.empty()) << file << reading.said;
  }
}

TEST(Table, RowNamesAsRWritesThemUnquoted) {
  const std::string said = "its header is one name short";
  expect_read("a\tb\nr1\t1\t2\nr2\t3\t4\n", {1, 2, 3, 4}, said);
  expect_read("a b\n1 5 6\n2 7 8\n", {5, 6, 7, 8}, said);
  expect_read("a\tb\nr1\t1\t2\nr2\t3\t4\n", {2, 4}, said, "b");
  expect_read("a\tb\n0.5\t1\t2\n1.5\t3\t4\n", {}, "line 2 has 3 cells");
}

TEST(Table, ANameMayStartWithAHash) {
  for (const char* name : {"# of rooms", "of rooms"}) {
    expect_read("# of rooms,x\n3,1\n", {3}, "", name);
    expect_read("x,# of rooms\n1,3\n", {3}, "", name);
    expect_read("# of rooms,x\n3,1\n", {3}, "", name, {.header_line = 1});
  }
}

}  // namespace
}  // namespace nearkit::test
