// A table's cells as numbers.
#include <bit>
#include <charconv>
#include <cmath>
#include <numeric>
#include <random>

#include "io/table/records.h"
#include "public_data.h"
#include "reading.h"

namespace nearkit::test {
namespace {

std::string utf16(std::u16string_view text, bool big) {
  std::string bytes;
  for (const char16_t unit : text)
    bytes += {static_cast<char>(unit >> (big ? 8 : 0)), static_cast<char>(unit >> (big ? 0 : 8))};
  return bytes;
}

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

TEST(Table, ALastRowOfTotalsIsKeptOnlyOnRequest) {
  for (const std::string last : {"Total,3", "Total,7", "Average:,2"}) {
    const std::string file = "n,x\na,1\nb,2\n" + last + "\n";
    expect_read(file, {}, "remove it, or give --literal");
    expect_read(file, {1, 2, std::stod(last.substr(last.size() - 1))}, "", "x", {.literal = true});
  }
  EXPECT_EQ(open("n,x\na,1\nTotal,\n")->numbers({1}, Gaps::allow, io::no_limit).view.rows(), 2);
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

TEST(Table, AnUnreadColumnDoesNotTurnThousandsIntoDecimals) {
  EXPECT_NE(read("price,sizes\n\"1,234\",S\n999,\"3,4\"\n\"2,500\",M\n", "price").said.find("give --decimal"),
            std::string::npos);
}

TEST(Table, AClassNamedLikeATotalIsNone) {
  const Reading reading = read("flag,grade\n1,average\n0,good\n0,bad\n1,average\n", "flag");
  EXPECT_EQ(reading.values, (Values{1, 0, 0, 1}));
  EXPECT_EQ(reading.said, "");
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

}  // namespace
}  // namespace nearkit::test
