// A table's column as classes.
#include "io/table/csv_writer.h"
#include "reading.h"

namespace nearkit::test {
namespace {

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

TEST(Table, LabelsThatDifferByASpaceAreKeptApartOnlyOnRequest) {
  for (const std::string label : {"x ", "x\u00a0"}) {
    const std::string file = "a,kind\n1,\"" + label + "\"\n2, x \n";
    EXPECT_EQ(open(file, {.literal = true})->labels(1, Gaps::refuse, 0).texts, (io::Names{"x", label}));
    EXPECT_NE(error_of([&] { open(file)->labels(1, Gaps::refuse, 0); }).find("only by a space"), std::string::npos);
  }
}

}  // namespace
}  // namespace nearkit::test
