#include <gtest/gtest.h>

#include <array>

#include "files/output_set.h"
#include "io/archive.h"
#include "io/source.h"
#include "nearkit/error.h"
#include "test_files.h"

namespace nearkit::test {
namespace {

using Members = std::vector<std::pair<std::string, std::string>>;
using Texts = std::vector<std::string>;

std::string little(size_t value, int bytes) { return raw(std::vector{value}).substr(0, bytes); }

/// An archive made by hand. gzip wraps the deflate stream in 10 bytes, and the checksum and length in 8 more.
std::string zip(const Members& members, bool deflate, size_t claimed_size = 0) {
  std::string body, directory;
  for (const auto& [stem, contents] : members) {
    const std::string name = stem + ".npy", packed = gzip(contents);
    const std::string data = deflate ? packed.substr(10, packed.size() - 18) : contents;
    const std::string fields = little(20, 2) + little(0, 2) + little(deflate ? 8 : 0, 2) + little(0x210000, 4) +
                               packed.substr(packed.size() - 8, 4) + little(data.size(), 4) +
                               little(claimed_size > 0 ? claimed_size : contents.size(), 4) + little(name.size(), 2);
    directory.append("PK\1\2" + little(20, 2)).append(fields).append(12, '\0').append(little(body.size(), 4) + name);
    // Like NumPy's, the local header has an extra field that the directory lacks.
    body.append("PK\3\4" + fields).append(little(5, 2) + name).append("ab" + little(1, 2) + "c").append(data);
  }
  return body + directory + "PK\5\6" + little(0, 4) + little(members.size(), 2) + little(members.size(), 2) +
         little(directory.size(), 4) + little(body.size(), 4) + little(0, 2);
}

io::Bytes borrowed(const std::string& file) { return {nullptr, file}; }

std::string unicode(const std::u32string& codes) { return raw(std::vector(codes.begin(), codes.end())); }

template <class Work>
void expect_refusal(const Work& work, const std::string& part) {
  try {
    work();
    ADD_FAILURE() << "no error, where one should say: " << part;
  } catch (const InvalidInput& error) {
    EXPECT_NE(std::string(error.what()).find(part), std::string::npos) << error.what();
  }
}

constexpr std::array kSample{io::ArchiveFormat{"sample", 2}};

Members sample(int64_t version) {
  return {{"format", npy("<U6", "()", unicode(U"sample"))}, {"version", npy("<i8", "()", raw(std::vector{version}))}};
}

TEST(Npz, StoredMembersAreUsedInPlaceAndDeflatedOnesWithinTheLimit) {
  const Members members{{"a", std::string(5000, 'x')}, {"b", "second"}};
  const std::string stored = zip(members, false), deflated = zip(members, true);
  const io::NpzReader in_place(borrowed(stored), 1);
  EXPECT_EQ(in_place.names(), (Texts{"a", "b"}));
  EXPECT_EQ(in_place.member("b").view, "second");
  EXPECT_EQ(in_place.member("b").view.data(), stored.data() + stored.find("second"));
  EXPECT_EQ(io::NpzReader(borrowed(deflated), 5000).member("a").view, members[0].second);
  expect_refusal([&] { return io::NpzReader(borrowed(deflated), 4999).member("a"); }, "memory limit");
  expect_refusal([&] { return in_place.member("c"); }, "has no array 'c'; it holds a, b");
  for (const bool deflate : {false, true}) {
    const auto read = [&](size_t claim) { return io::NpzReader(borrowed(zip(members, deflate, claim))).member("b"); };
    expect_refusal([&] { return read(0xf0000000); }, "which the archive cannot hold");
    expect_refusal([&] { return read(5); }, "damaged");
    expect_refusal([&] { return read(7); }, "damaged");
  }
}

TEST(Npz, NoChangedByteAndNoTruncationGivesWrongContents) {
  const std::string contents = "some contents, some contents";
  for (const bool deflate : {false, true}) {
    const std::string good = zip({{"a", contents}}, deflate);
    size_t refused = 0;
    for (size_t at = 0; at < good.size(); ++at) {
      EXPECT_THROW(io::NpzReader(borrowed(good.substr(0, at))), InvalidInput);
      std::string bad = good;
      bad[at] ^= 0x11;
      try {
        const io::Bytes read = io::NpzReader(borrowed(bad)).member("a");
        EXPECT_EQ(read.view, contents) << at;
      } catch (const InvalidInput&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, contents.size());
  }
}

TEST(Npz, ALargeStoredArrayHasItsChecksumCompared) {
  std::string file = zip({{"a", npy("|u1", "(17000000,)", std::string(17'000'000, 'x'))}}, false);
  io::InputPath path;
  EXPECT_EQ(io::open_source(borrowed(file), path, {}, 0)->width(), 1);
  file[9'000'000] = 'y';
  expect_refusal([&] { return io::open_source(borrowed(file), path, {}, 0); }, "array 'a': damaged: CRC error");
}

TEST(Npz, WhatIsWrittenIsWhatNumPyWouldWriteAndReadsBack) {
  const ScratchFolder folder;
  const Matrix<float> matrix{2, 3, {1, 2, 3, 4, 5, 6}};
  const std::vector<int32_t> none;
  const Texts texts{"", "caf\xc3\xa9", "\xe2\x82\xac\xf0\x9f\x98\x80", "ten letters"};
  io::NpzWriter writer = io::start_archive(kSample[0]);
  writer.add("matrix", matrix);
  writer.add("none", none);
  writer.add("real", 0.1);
  writer.add("texts", texts);
  io::OutputSet outputs;
  outputs.add("a.npz", [&](io::Sink& sink) { writer.write(sink); });
  outputs.commit();
  const std::string file = read_file("a.npz");
  EXPECT_EQ(file.substr(10, 4), little(0x216000, 4)) << "a fixed date";

  const io::ArchiveReader archive(borrowed(file), "sample", kSample);
  EXPECT_EQ(io::NpzReader(borrowed(file)).member("format").view, sample(2)[0].second);
  EXPECT_EQ(io::NpzReader(borrowed(file)).member("version").view, sample(2)[1].second);
  EXPECT_EQ(archive.reals("matrix", 2).values, (std::vector<double>{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(archive.integers("none", 1).shape, std::vector<int64_t>{0});
  EXPECT_EQ(archive.real("real"), 0.1);
  EXPECT_EQ(archive.texts("texts", 1).values, texts);
  EXPECT_NE(file.find(unicode(U"\u20ac\U0001f600")), std::string::npos);
  for (const char* bad : {"\xe9t\xe9", "\xc0\x80", "\xed\xa0\x80", "\x80", "\xf4\x90\x80\x80"}) {
    expect_refusal([&] { writer.add("names", Texts{"a", bad}); }, "names: text 1 is not valid UTF-8");
  }
}

TEST(Npz, AnArchiveTakesAnyLayoutAndNamesWhatIsWrong) {
  Members members = sample(1);
  members.emplace_back("fortran", npy(">i2", "(2, 3)", std::string("\0\1\0\4\0\2\0\5\0\3\xff\xfa", 12), true));
  members.emplace_back("big", npy(">U1", "(1,)", std::string("\0\0\0z", 4)));
  members.emplace_back("huge", npy("<u8", "()", raw(std::vector{UINT64_MAX})));
  members.emplace_back("short", npy("<f8", "(1000000000000,)", ""));
  members.emplace_back("no_width", npy("<U0", "(1000000000000,)", ""));
  members.emplace_back("surrogate", npy("<U1", "()", little(0xd800, 4)));
  const std::string file = zip(members, true);
  const io::ArchiveReader archive(borrowed(file), "sample", kSample);
  EXPECT_EQ(archive.integer("version"), 1);
  EXPECT_EQ(archive.integers("fortran", 2).values, (std::vector<int64_t>{1, 2, 3, 4, 5, -6}));
  EXPECT_EQ(archive.texts("big", 1).values, Texts{"z"});
  expect_refusal([&] { return archive.real("huge"); },
                 "array 'huge': holds 18446744073709551615, which float64 cannot");
  expect_refusal([&] { return archive.integer("fortran"); }, "array 'fortran': damaged: it has 2 axes");
  expect_refusal([&] { return archive.integer("huge"); }, "int64 cannot");
  expect_refusal([&] { return archive.reals("short", 1); }, "damaged: the header claims 1000000000000 values");
  expect_refusal([&] { return archive.texts("no_width", 1); }, "damaged: the header claims");
  expect_refusal([&] { return archive.text("surrogate"); }, "not valid Unicode");
  expect_refusal([&] { return archive.real("absent"); }, "damaged: array 'absent' is missing");

  const auto open = [](const Members& some) { return io::ArchiveReader(borrowed(zip(some, false)), "X", kSample); };
  expect_refusal([&] { return open(sample(3)); }, "has version 3 of the format sample, and this nearkit reads up to");
  expect_refusal([&] { return open(sample(0)); }, "damaged: its version is 0");
  expect_refusal([&] { return open({sample(1)[1]}); }, "is not a nearkit X: it has no array 'format'");
  expect_refusal([&] { return open({{"format", npy("<U1", "()", unicode(U"y"))}}); }, "its format is 'y'");
}

TEST(Npz, ADamagedOrRepeatedNameIsRefused) {
  Members members = sample(1);
  members.emplace_back("optional", npy("<i8", "()", little(7, 8)));
  std::string file = zip(members, false);
  file[file.rfind("optional")] = 'O';
  expect_refusal([&] { return io::NpzReader(borrowed(file)); }, "damaged");
  members.push_back(members.back());
  file = zip(members, false);
  expect_refusal([&] { return io::NpzReader(borrowed(file)); }, "damaged");
}

}  // namespace
}  // namespace nearkit::test
