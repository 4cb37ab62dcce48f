// Inputs other than tables.
#include "io/image/image.h"
#include "io/npz.h"
#include "reading.h"

namespace nearkit::test {
namespace {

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
