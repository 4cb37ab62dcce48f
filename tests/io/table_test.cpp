#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "io/columns.h"
#include "io/image/image.h"
#include "io/npz.h"
#include "io/source.h"
#include "io/table/csv_writer.h"
#include "io/table/records.h"
#include "nearkit/error.h"
#include "public_data.h"
#include "test_files.h"

namespace nearkit::test {
namespace {

using io::Gaps;
using Values = std::vector<double>;
using Integers = std::vector<int64_t>;

std::unique_ptr<io::Source> open(const std::string& file, const io::TableHints& hints = {}, io::InputPath path = {}) {
  const auto copy = std::make_shared<std::vector<char>>(file.begin(), file.end());
  return io::open_source({copy, {copy->data(), copy->size()}}, path, hints, io::no_limit);
}

template <class T = double>
std::vector<T> values_of(const io::Array& array) {
  const MatrixView& view = array.view;
  EXPECT_EQ(view.type(), element_type_of<T>());
  std::vector<T> values(view.rows() * view.cols());
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t offset = i / view.cols() * view.row_stride_bytes() + i % view.cols() * view.col_stride_bytes();
    std::copy_n(static_cast<const char*>(view.data()) + offset, sizeof(T), reinterpret_cast<char*>(&values[i]));
  }
  return values;
}

struct Reading {
  Values values;
  io::Names names;
  std::string said;  ///< The warnings, or the error.
};

Reading read(const std::string& file, const std::string& list = "", const io::TableHints& hints = {}) {
  try {
    const auto source = open(file, hints);
    const io::Columns columns = list.empty() ? source->default_columns({}) : io::columns_listed(*source, list);
    Reading reading{values_of(source->numbers(columns, Gaps::refuse, io::no_limit)), source->names(), ""};
    for (const std::string& warning : source->take_warnings()) reading.said += warning + "\n";
    return reading;
  } catch (const InvalidInput& error) {
    return {{}, {}, error.what()};
  }
}

/// An empty `said` asks for silence.
void expect_read(const std::string& file, const Values& values, const std::string& said = "",
                 const std::string& list = "", const io::TableHints& hints = {}) {
  const Reading reading = read(file, list, hints);
  EXPECT_EQ(reading.values, values) << file.substr(0, 200) << "\n" << reading.said;
  EXPECT_TRUE(said.empty() ? reading.said.empty() : reading.said.find(said) != std::string::npos)
      << file.substr(0, 200) << "\n"
      << reading.said;
}

template <class Call>
std::string error_of(const Call& call) {
  try {
    call();
  } catch (const InvalidInput& error) {
    return error.what();
  }
  return "no error";
}

std::string utf16(std::u16string_view text, bool big) {
  std::string bytes;
  for (const char16_t unit : text)
    bytes += {static_cast<char>(unit >> (big ? 8 : 0)), static_cast<char>(unit >> (big ? 0 : 8))};
  return bytes;
}

template <class Write>
std::string written(const Write& write) {
  const ScratchFolder folder;
  const int descriptor = ::open("out", O_WRONLY | O_CREAT, 0600);
  io::Sink sink(descriptor);
  write(sink);
  sink.flush();
  ::close(descriptor);
  return read_file("out");
}

const Values clean{1.5, -2, 1234.25, 4};

TEST(Table, EverySavedFormGivesTheCleanResult) {
  for (const std::string& file : std::vector<std::string>{
           "x,y\n1.5,-2\n1234.25,4\n",
           "x,y\r\n1.5,-2\r\n1234.25,4",
           "x,y\r1.5,-2\r1234.25,4\r",
           "x\ty\n1.5\t-2\n1234.25\t4\n",
           "x\ty\n1,5\t-2\n1234,25\t4\n",
           "x;y\n1,5;-2\n1.234,25;4\n",
           "x;y\n1,5;\u22122\n1\u00a0234,25;4\n",
           "x;y\n1.5;-2\n1'234.25;4\n",
           "x|y\n1.5|-2\n1234.25|4\n",
           " x   y\n 1.5\t-2 \n1234.25  4\n",
           "x y\n1,5 -2\n1234,25 4\n",
           "# x y\n1.5e0 -2.0\n1.23425E+3 +4\n",
           "x, y \n1.5, -2\n1234.25, 4\n",
           "\"x\",\"y\"\n\"1.5\",\"-2\"\n\"1,234.25\",\"4\"\n",
           "x,y\n\"1,5\",-2\n\"1234,25\",4\n",
           "\xef\xbb\xbfx,y\n1.5,-2\n1234.25,4\n",
           "sep=;\nx;y\n1.5;-2\n1234.25;4\n",
           "\nx,y,\n\n1.5,-2,\n  \n,,\n1234.25,4,\n,,\n\n",
           utf16(u"\ufeffx\ty\r\n1.5\t-2\r\n1234.25\t4\r\n", false),
           utf16(u"\ufeffx,y\n1.5,-2\n1234.25,4\n", true),
           gzip("x,y\n1.5,-2\n1234.25,4\n"),
       }) {
    expect_read(file, clean);
    EXPECT_EQ(read(file).names, (io::Names{"x", "y"})) << file;
  }
  for (const char* file : {"1.5,-2\n1234.25,4\n", "1,5;-2\n1234,25;4\n", "1,5 -2\n1234,25 4\n"})
    expect_read(file, clean);
  expect_read("1,5\n2,25\n", {1, 5, 2, 25});
  expect_read("1,2,3", {1, 2, 3});
  expect_read("7", {7});
}

TEST(Table, TitlesAreSkippedWithAWarning) {
  for (const char* title : {"Survey\n", "Survey 2024\n\n", "Survey,\n,\n", "North, south, and east\n", "# A note\n",
                            "Made by,Ann\nVersion,2\n\n", "\"Big\" survey\n", "2024\n"}) {
    expect_read(title + std::string("x,y\n1.5,-2\n1234.25,4\n"), clean, "above the table");
  }
  expect_read("Survey\n1.5,-2\n1234.25,4\n", clean, "starts on line 2");
  expect_read("Survey\n\"\"\nx\n1\n", {1}, "starts on line 3");
  expect_read("A long title\nx y\n1.5 -2\n1234.25 4\n", clean, "starts on line 2");
}

TEST(Table, ColumnsLeftOutAreNamed) {
  expect_read("name,x,y\n\"Ann, \"\"A\"\"\nB\",1.5,-2\nBo;b,1234.25,4\n", clean, "as text: 'name'");
  expect_read("12345 High St,1\n23456 Low St,2\n", {1, 2}, "as text: column 0");
  expect_read("x,z,y\n1.5,,-2\n1234.25,NA,4\n", clean, "as empty: 'z'");
  expect_read(",0,1\n0,1.5,-2\n1,1234.25,4\n", clean, "rows' numbers");
  expect_read("\"\",\"x\",\"y\"\n\"1\",1.5,-2\n\"2\",1234.25,4\n", clean, "rows' numbers");
}

TEST(Table, AColumnThatNumbersTheRowsIsNoFeature) {
  for (const std::string name : {"rownames", "id", "CustomerID", "row_id", "Unnamed: 0", "...1", "index", "No.", "X"}) {
    const std::string file = name + ",x\n1,0.5\n2,0.25\n";
    expect_read(file, {0.5, 0.25}, "left out as the rows' numbers: column 0");
    expect_read(file, {1, 0.5, 2, 0.25}, "", "0-");
  }
  expect_read("id,x\n1.0,5\n2.0,6\n", {5, 6}, "rows' numbers");
  expect_read("rownames,x\n17,5\n4,6\n", {5, 6}, "rows' numbers");
  expect_read(",Unnamed: 0,x\n0,0,5\n1,1,6\n", {5, 6}, "rows' numbers: column 0, column 1");
  for (const std::string names : {"x,y", "X,Y", "year,v", "humid,v", "v,id"})
    expect_read(names + "\n1,5\n2,6\n", {1, 5, 2, 6});
  expect_read("row,v\n3,5\n7,6\n", {3, 5, 7, 6});
  expect_read("index,v\n1.5,5\n2,6\n", {1.5, 5, 2, 6});
  expect_read("id\n1\n2\n", {1, 2});
  expect_read("id,name\n1,a\n2,b\n", {}, "which numbers the rows; to use them, give --columns");
}

TEST(Table, BadCellsGiveTheLineAndTheColumn) {
  expect_read("x,y\n1,2\n\n3,\n", {}, "line 4, column 1 ('y') is empty");
  expect_read("t,y\n\"a\r\nb\",2\nc,n/a\n", {}, "line 4, column 1 ('y') is 'n/a', not a number");
  expect_read("1,2\n3,4x\n", {}, "line 2, column 1 is '4x', not a number");
  expect_read("x,y\n1,2\n3\n", {}, "line 3 has 1 cell, but the header has 2 columns: column 1 ('y') is missing");
  expect_read("x,y\n1,2\n3,4\n5,6,7\n", {}, "line 4 has 3 cells");
  expect_read("x,y\n1,5,2,5\n3,5,4,5\n", {}, "line 2 has 4 cells");
  expect_read("x,y\n1,2\n\"3,4\n5,6\n", {}, "line 3, column 0 opens a quote");
  expect_read("x\n1\n\"\"\n2\n", {}, "line 3, column 0 ('x') is empty");
  expect_read("x\n1\n1e999\n", {}, "outside the range");
  expect_read("x\n9007199254740993\n", {}, "cannot hold exactly");
  expect_read("x\n9007199254740994\n", {9007199254740994.0});
  expect_read("x,y\n", {}, "no rows");
  expect_read("\n\n", {}, "no rows");
  expect_read("a,b\nc,d\n", {}, "line 2, column 0 ('a') is 'c'");
}

TEST(Table, ABadFirstRowIsNeitherATitleNorAHeader) {
  for (const char* row : {"1,\n", ",1\n", "1,x\n", "NA,NA\n", "1\n"})
    expect_read(row + std::string("3,4\n5,6\n"), {}, "line 1");
  for (const char* row : {"m,kg\n", "NA,NA\n", "1,\n", "x,\n"}) {
    expect_read("x,y\n" + std::string(row) + "3,4\n5,6\n", {}, "line 2");
  }
  expect_read("x\nbad\n1\n2\n", {}, "line 2, column 0 ('x') is 'bad'");
}

TEST(Table, LateSurprisesAreNotMissed) {
  std::string whole = "x;y\n";
  std::string sparse = "x,y\n";
  for (int i = 0; i < 1000; ++i) whole += "1;2\n", sparse += "1,\n";
  EXPECT_EQ(read(whole + "3;4,5\n").values.back(), 4.5);
  EXPECT_EQ(read(whole + "3;1.234\n4;4,5\n").values.at(2001), 1234);
  expect_read(sparse + "3,4\n", {}, "line 2, column 1 ('y') is empty");
}

TEST(Table, WhatIsAmbiguousTakesAnOption) {
  expect_read("x;y\n1;1.234\n", {}, "line 2, column 1 ('y') is '1.234', whose mark");
  expect_read("x;y\n1;1.234\n", {1, 1.234}, "", "", {.decimal_mark = '.'});
  expect_read("x;y\n1;1.234\n", {1, 1234}, "", "", {.decimal_mark = ','});
  expect_read("x,y\n1,\"1,234\"\n", {}, "--decimal");
  expect_read("x;y\n0.5;1.234\n", {1.234}, "", "y");
  expect_read("x;y\n1,5;2.5\n", {}, "line 2, column 1 ('y') is '2.5', but the decimal mark of other cells is a comma");
  expect_read("x\n1,5\n2\n2,25\n", {1.5, 2, 2.25});
  expect_read("x\n1,5\n2,05\n", {1.5, 2.05});
  expect_read("x\n1,5\n2,25\n", {}, "line 2 is '1,5', which may be one number or two; give --decimal comma");
  expect_read("x\n1,5\n2,25\n", {1.5, 2.25}, "", "", {.decimal_mark = ','});
  expect_read("x\n1,5\n2,25\n", {1, 5, 2, 25}, "above the table", "", {.decimal_mark = '.'});
  expect_read("1,5\n2,05\n", {}, "line 2 is '2,05', which may be one number or two");
  expect_read("1,5\n2\n2,25\n", {}, "--decimal comma");
  expect_read("1,5\n2\n2,25\n", {1.5, 2, 2.25}, "", "", {.decimal_mark = ','});
  expect_read("land,2019,2020\nA,1.5,2\n", {2}, "", "2020", {.header_line = 1});
  expect_read("a,b\nx,y\n1,2\n", {1, 2}, "", "", {.header_line = 2});
  expect_read("x,y\n1,2\n", {}, "line 1, column 0 is 'x'", "", {.header_line = io::TableHints::no_header});
}

TEST(Table, AColumnThatIsNotReadCannotTurnDecimalsIntoThousands) {
  expect_read("x,tags\n1.234,\"3,4\"\n", {}, "line 2, column 0 ('x') is '1.234', whose mark", "x");
  expect_read("x;version\n1,234;2.5\n", {}, "line 2, column 0 ('x') is '1,234', whose mark", "x");
  expect_read("x;y\n1.234;2,5\n", {1234}, "", "x");
}

TEST(Table, NeitherASecondTableNorANoteIsDropped) {
  const std::string two = "x,y\n1,2\n\nu,v,w\n1,2,3\n4,5,6\n";
  expect_read(two, {}, "line 2 holds numbers, but another table seems to start on line 4");
  expect_read(two, {1, 2, 3, 4, 5, 6}, "", "", {.header_line = 4});
  expect_read("x,y\n1,2\n\nSource: a book\n", {}, "if 'Source: a book' is a note, remove it");
}

TEST(Table, ALastRowOfTotalsIsKeptOnlyOnRequest) {
  for (const std::string last : {"Total,3", "Total,7", "Average:,2"}) {
    const std::string file = "n,x\na,1\nb,2\n" + last + "\n";
    expect_read(file, {}, "remove it, or give --literal");
    expect_read(file, {1, 2, std::stod(last.substr(last.size() - 1))}, "", "x", {.literal = true});
  }
  EXPECT_EQ(open("n,x\na,1\nTotal,\n")->numbers({1}, Gaps::allow, io::no_limit).view.rows(), 2);
}

TEST(Table, RowNamesFromRHaveNoCellInTheHeader) {
  expect_read("\"x\" \"y\"\n\"1\" 1.5 -2\n\"2\" 1234.25 4\n", clean, "rows' numbers");
  expect_read("\"x\",\"y\"\n\"a\",1.5,-2\n\"b\",1234.25,4\n", {-2, 4}, "", "y");
  expect_read("\"x\",\"y\"\n1,5,2\n2,5,4\n", {}, "line 2 has 3 cells");
}

TEST(Table, ShortDecimalsRoundAsTheCLibraryDoes) {
  std::mt19937_64 random(1);
  std::string file;
  Values values;
  for (int row = 0; row < 5000; ++row) {
    std::string cell = std::to_string(random()).substr(0, 2 + random() % 16);
    cell.insert(1 + random() % (cell.size() - 1), ".");
    if (row % 2 != 0) cell.insert(0, "-");
    values.push_back(std::strtod(cell.c_str(), nullptr));
    file.append(cell).push_back('\n');
  }
  expect_read(file, values);
  std::replace(file.begin(), file.end(), '.', ',');
  expect_read(file, values, "", "", {.decimal_mark = ','});
}

TEST(Table, TheMeuseSurvey) {
  const std::string folder = public_data("meuse");
  if (folder.empty()) GTEST_SKIP() << "the public test files are not here";
  const std::string samples = read_file(folder + "/meuse.csv");
  expect_read(samples, {}, "line 43, column 8 ('om') is empty");
  const Values om = values_of(open(samples)->numbers({8}, Gaps::allow, io::no_limit));
  EXPECT_EQ(std::count_if(om.begin(), om.end(), [](double value) { return std::isnan(value); }), 2);
  const Values zinc = read(samples, "zinc").values;
  EXPECT_EQ(zinc.size(), 155U);
  EXPECT_EQ(std::accumulate(zinc.begin(), zinc.end(), 0.0), 72806);
  const Reading grid = read(read_file(folder + "/meuse_grid.csv"));
  EXPECT_EQ(grid.values.size(), 3103U * 7);
  EXPECT_EQ(grid.said, "");
}

TEST(Table, ColumnsByNameNumberAndRange) {
  const std::string file = "a,B,\"c,d\",e-f,0,a\n10,11,12,13,14,15\n";
  const io::TableHints hints{.header_line = 1};
  expect_read(file, {11, 13, 12, 14}, "", "b, e-f,\"c,d\",0", hints);
  expect_read(file, {12}, "", "c,d", hints);
  expect_read(file, {15, 11, 12, 14, 15}, "", "5,1-2,4-", hints);
  expect_read(file, {}, "columns 0 and 5 are both named 'a'", "a", hints);
  for (const char* list : {"6", "z", "2-1", "1,,2", "-1", ","}) expect_read(file, {}, "has no column", list, hints);
}

TEST(Table, Limits) {
  expect_read("x,y\n1," + std::string(io::max_cell_bytes + 1, 'a'), {}, "line 2, column 1 is longer than the limit");
  std::string row;
  for (int64_t i = 0; i <= io::max_table_columns; ++i) row += "1,";
  expect_read(row, {}, "beyond the limit of 1048576 columns");
  EXPECT_NE(error_of([] { open("1,2\n3,4\n")->numbers({}, Gaps::refuse, 31); }).find("memory limit"),
            std::string::npos);
}

TEST(Table, GapsWhereTheyAreAllowed) {
  const auto source = open("x,v,c\n1,,b\n2,NA,\n3,5,a\n");
  const Values values = values_of(source->numbers({1}, Gaps::allow, io::no_limit));
  EXPECT_TRUE(std::isnan(values[0]) && std::isnan(values[1]) && values[2] == 5);
  EXPECT_EQ(source->labels(1, Gaps::allow, 0).gaps, (Integers{0, 1}));
  EXPECT_EQ(source->labels(2, Gaps::allow, 0).gaps, Integers{1});
  EXPECT_EQ(error_of([&] { source->labels(2, Gaps::refuse, 0); }), "line 3, column 2 ('c') is empty");
}

TEST(Table, TheMarksOfSpreadsheetsAndStatisticsPackagesAreGaps) {
  for (const std::string mark : {"#NULL!", "#DIV/0!", "#NAME?", "#WERT!", "#NV", "Err:502", "<NA>", "None", ".", ".a",
                                 "..", ":", "--", "n.a.", "-1.#IND"}) {
    const std::string file = "a,b\n1,2\n2," + mark + "\n9,9\n";
    EXPECT_TRUE(std::isnan(values_of(open(file)->numbers({1}, Gaps::allow, io::no_limit)).at(1))) << mark;
    EXPECT_EQ(open(file)->labels(1, Gaps::allow, 0).gaps, Integers{1}) << mark;
    EXPECT_TRUE(
        error_of([&] { open(file)->numbers({1}, Gaps::offer_skip, io::no_limit); }).ends_with("--missing skip"));
  }
  for (const std::string cell : {"####", "#1", ".x5", "Err:"}) {
    EXPECT_THROW(open("a\n1\n" + cell + "\n")->numbers({}, Gaps::allow, io::no_limit), InvalidInput) << cell;
  }
}

TEST(Table, AMarkAmongTextLabelsIsAGapUnlessQuoted) {
  const std::string file = "x,kind\n1,EU\n2,NA\n3,None\n4,-\n5,Na\n";
  EXPECT_EQ(open(file)->labels(1, Gaps::allow, 0).texts, (io::Names{"-", "EU", "Na", "None"}));
  EXPECT_EQ(error_of([&] { open(file)->labels(1, Gaps::refuse, 0); }),
            "line 3, column 1 ('kind') is 'NA', which marks a missing label unless you quote it or give --literal");
  EXPECT_EQ(open(file, {.literal = true})->labels(1, Gaps::refuse, 0).texts.size(), 5U);
  EXPECT_EQ(open("x,kind\n1,\"EU\"\n2,NA\n3,\"NA\"\n")->labels(1, Gaps::allow, 0).gaps, Integers{1});
}

TEST(Table, Labels) {
  const auto labels = [](const std::string& file, int64_t rows) {
    return open(file, {.spaces_separate = false})->labels(0, Gaps::refuse, rows);
  };
  EXPECT_EQ(labels("y\n9223372036854775807\n-5\n7.0\n", 3).values, (Integers{INT64_MAX, -5, 7}));
  for (const char* file : {"kind\nclass 2\nclass 1\nclass 2\n", "class 2\nclass 1\nclass 2\n"}) {
    EXPECT_EQ(labels(file, 3).values, (Integers{1, 0, 1}));
    EXPECT_EQ(labels(file, 3).texts, (io::Names{"class 1", "class 2"}));
  }
  EXPECT_EQ(labels("c\nb\na\n", 3).texts, (io::Names{"a", "b", "c"}));
  EXPECT_EQ(labels("label\nb\na\n", 3).values.size(), 2U) << "a header does not make up for a missing label";
  EXPECT_EQ(labels("b\na\nb\n", 2).values.size(), 3U);
  EXPECT_EQ(labels("007\n7\n", 2).texts, (io::Names{"007", "7"}));
  EXPECT_NE(error_of([&] { labels("1\n2.5\n", 2); }).find("line 2, column 0 is '2.5'"), std::string::npos);
  EXPECT_EQ(labels(npy("<i8", "(1,)", raw<int64_t>({INT64_MAX})), 1).values, Integers{INT64_MAX});
  EXPECT_EQ(labels(npy("<f4", "(2,)", raw<float>({3, -1})), 2).values, (Integers{3, -1}));
  EXPECT_EQ(labels(npy("<U1", "(2,)", raw<int32_t>({'b', 'a'})), 2).values, (Integers{1, 0}));
  EXPECT_NE(error_of([&] { labels(npy("<f4", "(1,)", raw<float>({0.5})), 1); }).find("row 0 is not a whole"),
            std::string::npos);
}

TEST(Table, ATitleAboveLabelsIsToldByTheirNumber) {
  for (const char* title : {"Wines\n\n", "Wines\n\"\"\n", "Wines\nof 2024\n\n"}) {
    const auto source = open(title + std::string("kind\nred\nwhite\n"), {.spaces_separate = false});
    EXPECT_EQ(source->labels(0, Gaps::refuse, 2).texts, (io::Names{"red", "white"}));
    EXPECT_EQ(source->names(), io::Names{"kind"});
    EXPECT_EQ(source->take_warnings().size(), 1U);
  }
  EXPECT_EQ(open("a\n\nb\nc\n")->labels(0, Gaps::refuse, 3).values.size(), 3U);
  EXPECT_EQ(open("kind\na\nb\nc\n")->labels(0, Gaps::refuse, 2).values.size(), 3U);
}

TEST(Table, TextAmongIntegerLabelsIsNamed) {
  const auto source = open("x,class\n1,5\n2,x\n3,7\n");
  EXPECT_EQ(source->labels(1, Gaps::refuse, 3).texts, (io::Names{"5", "7", "x"}));
  EXPECT_EQ(source->take_warnings(), io::Names{"line 3, column 1 ('class') is 'x', so the labels are read as "
                                               "text, though most are numbers"});
}

TEST(Table, WrittenTextStaysTextAndReadsBack) {
  const io::Names texts{"=1+1",   "@a",  "+1",   "-x",          "007", "1/2", "1e5",
                        "MARCH1", "'=a", "'tis", "a \"b\",\nc", "é",   "b2",  "NA"};
  const std::string file = written([&](io::Sink& sink) {
    io::CsvWriter csv(sink, ',', 2);
    csv.text("label"), csv.text("-n");
    for (const std::string& text : texts) csv.text(text), csv.number(-1);
  });
  EXPECT_EQ(file,
            "label,'-n\n'=1+1,-1\n'@a,-1\n'+1,-1\n'-x,-1\n'007,-1\n'1/2,-1\n'1e5,-1\n'MARCH1,-1\n''=a,-1\n'tis,-1\n"
            "\"a \"\"b\"\",\nc\",-1\né,-1\nb2,-1\n\"NA\",-1\n");
  const auto source = open(file);
  EXPECT_EQ(source->names(), (io::Names{"label", "-n"}));
  const io::Labels labels = source->labels(0, Gaps::refuse, 0);
  for (size_t i = 0; i < texts.size(); ++i) EXPECT_EQ(labels.texts.at(labels.values.at(i)), texts[i]);
}

TEST(Table, RandomTablesReadBackBitForBit) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const char separator = ",;\t| "[random() % 5];
    const char mark = separator != ',' && random() % 2 != 0 ? ',' : '.';
    const size_t cols = 2 + random() % 4;
    std::string file;
    for (size_t col = 0; col < cols && trial % 2 != 0; ++col) file += {'c', col + 1 < cols ? separator : '\n'};
    Values values(cols * (1 + random() % 6));
    for (size_t i = 0; i < values.size(); ++i) {
      const double any = std::bit_cast<double>(random() & ~(uint64_t{1} << 61));
      values[i] = random() % 2 != 0 ? any : static_cast<double>(random() % 4000) / 4 - 300;
      std::array<char, 32> text{};
      char* end = std::to_chars(text.begin(), text.end(), values[i]).ptr;
      std::replace(text.begin(), end, '.', mark);
      file.append(text.data(), end).push_back((i + 1) % cols == 0 ? '\n' : separator);
    }
    expect_read(file, values);
  }
}

TEST(Source, ArrayColumnsInPlaceOrCopied) {
  const auto source = open(npy("|u1", "(2, 2, 2)", "abcdefgh"));
  EXPECT_EQ(source->numbers({}, Gaps::refuse, 0).shape, (Integers{2, 2, 2}));
  EXPECT_EQ(raw(values_of<uint8_t>(source->numbers({1, 3}, Gaps::refuse, 0))), "bdfh");
  EXPECT_EQ(raw(values_of<uint8_t>(source->numbers({3, 0, 1}, Gaps::refuse, 6))), "dabhef");
  EXPECT_THROW(source->numbers({3, 0, 1}, Gaps::refuse, 5), InvalidInput);
}

TEST(Source, AnArrayWithoutRowsCannotClaimAnyWidth) {
  EXPECT_EQ(error_of([] { open(npy("|u1", "(0, 1000000000000)", "")); }),
            "the header claims 1000000000000 columns, but there are no rows");
}

TEST(Source, ArchiveMembers) {
  const std::vector<double> a{1, 2};
  const std::vector<double> b{3};
  const std::string file = written([&](io::Sink& sink) {
    io::NpzWriter archive;
    archive.add("a", a);
    archive.add("b", b);
    archive.write(sink);
  });
  EXPECT_EQ(values_of(open(file, {}, {"f", "b"})->numbers({}, Gaps::refuse, 0)), b);
  EXPECT_EQ(error_of([&] { open(file); }), "holds the arrays 'a', 'b'; pick one as FILE:NAME");
  EXPECT_EQ(error_of([&] { open(file, {}, {"f", "c"}); }), "has no array 'c'; it holds a, b");
}

TEST(Source, Vecs) {
  const std::string two = raw<int32_t>({2});
  const std::string floats = two + raw<float>({1, 2}) + two + raw<float>({3, 4});
  const auto all = [](const std::string& file, const char* name) {
    return open(file, {}, {name, ""})->numbers({}, Gaps::refuse, 0);
  };
  EXPECT_EQ(values_of<float>(all(floats, "a.fvecs")), (std::vector<float>{1, 2, 3, 4}));
  EXPECT_EQ(values_of<float>(all(gzip(floats), "a.FVECS.gz")), (std::vector<float>{1, 2, 3, 4}));
  EXPECT_EQ(raw(values_of<uint8_t>(all(two + "ab" + two + "cd", "a.bvecs"))), "abcd");
  EXPECT_EQ(values_of<int32_t>(all(raw<int32_t>({1, 7}), "a.ivecs")), std::vector<int32_t>{7});
  EXPECT_EQ(error_of([&] { all(two + "ab" + raw<int32_t>({3}) + "cde", "a.bvecs"); }),
            "row 1 claims 3 values, but row 0 has 2");
  for (const std::string& file :
       {floats.substr(0, 3), floats.substr(0, 23), raw<int32_t>({INT32_MAX}), raw<int32_t>({-1})}) {
    EXPECT_THROW(all(file, "a.fvecs"), InvalidInput);
  }
}

TEST(Source, AnImageIsATableOfPixels) {
  const std::vector<uint8_t> pixels{1, 2, 3, 4, 5, 6};
  const auto source = open(io::encode_png({1, 2, {2, 3, pixels}}));
  EXPECT_EQ(source->names(), (io::Names{"red", "green", "blue"}));
  EXPECT_EQ(values_of<uint8_t>(source->numbers({}, Gaps::refuse, 0)), pixels);
}

TEST(Table, AnUnreadColumnDoesNotTurnThousandsIntoDecimals) {
  EXPECT_NE(read("price,sizes\n\"1,234\",S\n999,\"3,4\"\n\"2,500\",M\n", "price").said.find("give --decimal"),
            std::string::npos);
}

TEST(Table, AClassNamedLikeATotalIsNone) {
  const Reading reading = read("flag,grade\n1,average\n0,good\n0,bad\n1,average\n", "flag");
  EXPECT_EQ(reading.values, (Values{1, 0, 0, 1}));
  EXPECT_EQ(reading.said, "");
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

TEST(Table, AStrayQuoteSwallowsNoRows) {
  const std::string said = "line 3, column 0 ('w') opens a quote that makes one row of the lines down to 5";
  for (const char* file : {"w,n\na,1\n\",2\nb,3\n\",4\n", "w, n\na, 1\n\", 2\nb, 3\n\", 4\n",
                           "w n\na 1\n\" 2\nb 3\n\" 4\n", "w\tn\r\na\t1\r\n\"\t2\r\nb\t3\r\n\"\t4"}) {
    expect_read(file, {}, said);
    expect_read(file, {1, 4}, "", "n", {.literal = true});
  }
  for (const std::string cell : {"\"\"\"\"", "\"two\nlines\"", "\"High St, 5\nLeeds\"", "\"a,b\nc,d\""}) {
    expect_read("w,n\n" + cell + ",2\nb,3\n", {2, 3}, "", "n");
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

TEST(Table, AnEncodingOtherThanUtf8IsMarkedOrGiven) {
  for (const auto& [encoding, bytes, text] : {std::array<std::string, 3>{"windows-1251", "\xe4\xe0", "да"},
                                              {"windows-1252", "\xf6\x80", "ö€"},
                                              {"shift-jis", "\x83\x7c", "ポ"}}) {
    const std::string file = "x,kind\n1," + bytes + "\n";
    EXPECT_EQ(open(file, {.encoding = encoding})->labels(1, Gaps::refuse, 0).texts, io::Names{text});
    expect_read(file, {},
                "line 2 is not UTF-8; save it as UTF-8, or name its encoding, such as --encoding windows-1252");
  }
  expect_read("\xe4\xe0,x\n1,2\n", {}, "is not valid utf-8 text", "", {.encoding = "utf-8"});
  expect_read("\ufeffда,x\n1,2\n", {1}, "", "да", {.encoding = "windows-1252"});
  const std::string unmarked = utf16(u"x,y\n1.5,-2\n1234.25,4\n", false);
  expect_read(unmarked, {}, "give --encoding utf-16le");
  expect_read(unmarked, clean, "", "", {.encoding = "utf-16le"});

  // It is checked in pieces, which must not cut a character.
  std::string large = "x,kind\n";
  for (int row = 0; row < 20'000; ++row) large += "1,ポポポ\n";
  EXPECT_EQ(read(large).values.size(), 20'000U);
  expect_read(large + "1,\xe9\n", {}, "line 20002 is not UTF-8");
}

TEST(Table, LabelsThatDifferByASpaceAreKeptApartOnlyOnRequest) {
  for (const std::string label : {"x ", "x\u00a0"}) {
    const std::string file = "a,kind\n1,\"" + label + "\"\n2, x \n";
    EXPECT_EQ(open(file, {.literal = true})->labels(1, Gaps::refuse, 0).texts, (io::Names{"x", label}));
    EXPECT_NE(error_of([&] { open(file)->labels(1, Gaps::refuse, 0); }).find("only by a space"), std::string::npos);
  }
}

TEST(Table, AGzipStreamIsRefusedFromItsStart) {
  // Each breaks off, which reading on to the end would report.
  const auto refusal = [](char byte, const std::string& name) {
    const std::string packed = gzip(std::string(6 << 20, byte));
    return error_of([&] { open(packed.substr(0, packed.size() - 20), {}, {name, ""}); });
  };
  EXPECT_TRUE(refusal('\0', "a.gz").starts_with("is in no known format"));
  EXPECT_TRUE(refusal('7', "a.gz").starts_with("line 1, column 0 is longer than the limit"));
  EXPECT_EQ(refusal('\0', "a.fvecs.gz"), "damaged: row 0 claims 0 values");
}

}  // namespace
}  // namespace nearkit::test
