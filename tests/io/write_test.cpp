#include <fcntl.h>
#include <gtest/gtest.h>
#include <png.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <limits>
#include <thread>

#include "files/output_set.h"
#include "io/array_writer.h"
#include "io/image/image.h"
#include "nearkit/error.h"
#include "test_files.h"

namespace nearkit::test {
namespace {

io::OutputSet::Writer text(const std::string& contents) {
  return [contents](io::Sink& sink) { sink.write(contents); };
}

void save(const std::string& path, const io::OutputSet::Writer& writer) {
  io::OutputSet outputs;
  outputs.add(path, writer);
  outputs.commit();
}

template <class Values>
std::string saved(const std::string& path, const Values& values) {
  save(path, [&](io::Sink& sink) {
    io::write_array(sink, path.ends_with(".csv") ? io::ArrayFormat::csv : io::ArrayFormat::npy, values);
  });
  return read_file(path);
}

class Write : public testing::Test {
  ScratchFolder folder_;
};

TEST_F(Write, Npy) {
  const std::vector<double> values{1, 2, 3, 4, 5, 6.5};
  EXPECT_EQ(saved("a.npy", Matrix<double>{2, 3, values}), npy("<f8", "(2, 3)", raw(values)));
  const std::vector<int32_t> labels(2'000'000, 7);
  EXPECT_TRUE(saved("b.NPY", labels) == npy("<i4", "(2000000,)", raw(labels)));
}

TEST_F(Write, CsvHasTheShortestExactNumbers) {
  EXPECT_EQ(saved("a.csv", Matrix<double>{2, 3, {0.1, -2, 0.1 + 0.2, 1e300, 5e-324, -2.2250738585072014e-308}}),
            "0.1,-2,0.30000000000000004\n1e+300,5e-324,-2.2250738585072014e-308\n");
  EXPECT_EQ(saved("b.csv", std::vector<int64_t>{std::numeric_limits<int64_t>::min(), 3}), "-9223372036854775808\n3\n");
}

TEST_F(Write, CsvLongerThanTheBuffer) {
  std::vector<int32_t> labels;
  std::string expected;
  for (int32_t label = 0; label < 200'000; ++label) {
    labels.push_back(label);
    expected += std::to_string(label) + "\n";
  }
  EXPECT_TRUE(saved("a.csv", labels) == expected);
}

TEST_F(Write, GrayPng) {
  const Matrix<uint8_t> pixels{2, 3, {0, 1, 127, 128, 254, 255}};
  save("a.png", [&](io::Sink& sink) { io::write_png(sink, {3, 2, {6, 1, pixels.values}}); });
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  ASSERT_TRUE(png_image_begin_read_from_file(&image, "a.png"));
  ASSERT_EQ(image.format, png_uint_32{PNG_FORMAT_GRAY});
  Matrix<uint8_t> decoded{image.height, image.width, std::vector<uint8_t>(PNG_IMAGE_SIZE(image))};
  ASSERT_TRUE(png_image_finish_read(&image, nullptr, decoded.values.data(), 0, nullptr));
  EXPECT_TRUE(decoded == pixels);
  EXPECT_THROW(save("b.png", [](io::Sink& sink) { io::write_png(sink, {}); }), InvalidInput);
}

TEST_F(Write, NothingChangesBeforeTheCommit) {
  write_file("old", "before");
  ASSERT_EQ(::chmod("old", 0640), 0);
  io::OutputSet outputs;
  outputs.add("old", text("after"));
  outputs.add("new", text("made"));
  EXPECT_EQ(list_folder(), Names{"old"});
  EXPECT_EQ(read_file("old"), "before");

  outputs.commit();
  EXPECT_EQ(list_folder(), (Names{"new", "old"}));
  EXPECT_EQ(read_file("old"), "after");
  struct stat status{};
  ASSERT_EQ(::stat("old", &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0640U);
}

/// An ACL as Linux stores it, by which the owner and one other user may read and write, and the group may not.
std::string acl_for(uint32_t user) {
  constexpr uint32_t read_write = 6 << 16, no_id = UINT32_MAX;
  return raw<uint32_t>({2, 1 | read_write, no_id, 2 | read_write, user, 4, no_id, 16 | read_write, no_id, 32, no_id});
}

/// The owner, group, mode and ACL.
std::tuple<uid_t, gid_t, mode_t, std::string> access_to(const std::string& path) {
  struct stat status{};
  EXPECT_EQ(::stat(path.c_str(), &status), 0);
  std::string acl(256, '\0');
  acl.resize(std::max<ssize_t>(::getxattr(path.c_str(), "system.posix_acl_access", acl.data(), acl.size()), 0));
  return {status.st_uid, status.st_gid, status.st_mode & 0777, acl};
}

TEST_F(Write, AReplacementHasTheOldAccessFromItsFirstByte) {
  write_file("listed", "before");
  write_file("plain", "before");
  const std::string own = acl_for(1234), inherited = acl_for(4321);
  if (::setxattr("listed", "system.posix_acl_access", own.data(), own.size(), 0) != 0) GTEST_SKIP() << "needs ACLs";
  ASSERT_EQ(::setxattr(".", "system.posix_acl_default", inherited.data(), inherited.size(), 0), 0);
  for (const char* path : {"listed", "plain"}) {
    ASSERT_TRUE(::geteuid() != 0 || ::chown(path, 1111, 2222) == 0);
    const auto before = access_to(path);
    save(path, [&](io::Sink& sink) { EXPECT_EQ(access_to("/dev/fd/" + std::to_string(sink.descriptor())), before); });
    EXPECT_EQ(access_to(path), before) << path;
    EXPECT_EQ(read_file(path), "");
  }
}

TEST_F(Write, AGroupThatCannotBeKeptHandsItsRightsToNoOther) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can make a file in a group that its owner is not in";
  write_file("old", "before");
  ASSERT_TRUE(::chown("old", 1111, 2222) == 0 && ::chmod("old", 0664) == 0 && ::chmod(".", 0777) == 0);
  const auto replace_as_owner = [] {
    if (::setuid(1111) == 0) save("old", text("after"));
    std::_Exit(0);
  };
  EXPECT_EXIT(replace_as_owner(), testing::ExitedWithCode(0), "");
  EXPECT_EQ(read_file("old"), "after");
  EXPECT_EQ(access_to("old"), std::make_tuple(1111U, ::getegid(), 0644U, std::string()));
}

/// An old file and a new one, followed by a third output that goes wrong.
void commit_with(const std::string& path, const io::OutputSet::Writer& writer) {
  write_file("old", "before");
  io::OutputSet outputs;
  outputs.add("old", text("after"));
  outputs.add("new", text("made"));
  outputs.add(path, writer);
  outputs.commit();
}

TEST_F(Write, AFailedWriteLeavesNoOutput) {
  EXPECT_THROW(commit_with("third", [](io::Sink&) { throw Error("no"); }), Error);
  EXPECT_EQ(list_folder(), Names{"old"});
  EXPECT_EQ(read_file("old"), "before");
}

TEST_F(Write, AFailedStreamLeavesNoOutput) {
  EXPECT_THROW(commit_with("/dev/full", text("a")), Error);
  EXPECT_EQ(list_folder(), Names{"old"});
  EXPECT_EQ(read_file("old"), "before");
}

TEST_F(Write, AFailedRenameUndoesTheEarlierOnes) {
  EXPECT_THROW(commit_with("third", [](io::Sink&) { ::mkdir("third", 0777); }), Error);
  EXPECT_EQ(list_folder(), (Names{"old", "third"}));
  EXPECT_EQ(read_file("old"), "before");
}

TEST_F(Write, ASignalLeavesNoOutputAndStillEndsTheProcess) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const auto interrupted = [&] {
      std::signal(number, SIG_DFL);
      commit_with("third", [&](io::Sink&) { std::raise(number); });
    };
    EXPECT_EXIT(interrupted(), testing::KilledBySignal(number), "");
    EXPECT_EQ(list_folder(), Names{"old"});
    EXPECT_EQ(read_file("old"), "before");
  }
}

TEST_F(Write, UnwritablePlacesAreFoundAtOnce) {
  write_file("file", "");
  ASSERT_EQ(::symlink("loop", "loop"), 0);
  for (const std::string& path :
       Names{"missing/a", "file/a", ".", "loop", "/proc/a", "/dev/fd/999", std::string(300, 'a')}) {
    EXPECT_THROW(io::OutputSet().add(path, text("")), Error) << path;
  }
}

TEST_F(Write, InputsAndOtherOutputsAreRefusedUnderAnyName) {
  write_file("input", "data");
  ASSERT_EQ(::symlink("input", "soft"), 0);
  ASSERT_EQ(::link("input", "hard"), 0);
  ASSERT_EQ(::symlink("output", "dangling"), 0);
  io::OutputSet outputs({"input"});
  outputs.add("output", text(""));
  for (const char* path : {"input", "./input", "soft", "hard", "output", "./output", "dangling"}) {
    EXPECT_THROW(outputs.add(path, text("")), InvalidInput) << path;
  }
  outputs.add("/dev/null", text(""));
  EXPECT_NO_THROW(outputs.add("/dev/null", text("")));
}

TEST_F(Write, ALinkStaysAndItsTargetIsReplaced) {
  ASSERT_EQ(::mkdir("folder", 0777), 0);
  ASSERT_EQ(::symlink("../target", "folder/link"), 0);
  for (const char* contents : {"made", "replaced"}) {
    save("folder/link", text(contents));
    EXPECT_EQ(read_file("target"), contents);
  }
}

TEST_F(Write, ADescriptorIsAppendedToAndNotReplaced) {
  write_file("log", "first ");
  const int log = ::open("log", O_WRONLY | O_APPEND);
  save("/dev/fd/" + std::to_string(log), text("second"));
  ::close(log);
  EXPECT_EQ(read_file("log"), "first second");
}

TEST_F(Write, ANamedPipeIsWrittenTo) {
  ASSERT_EQ(::mkfifo("pipe", 0666), 0);
  const int reader = ::open("pipe", O_RDONLY | O_NONBLOCK);
  save("pipe", text("abc"));
  std::string received(3, '\0');
  EXPECT_EQ(::read(reader, received.data(), 3), 3);
  EXPECT_EQ(received, "abc");
  ::close(reader);
}

TEST(Sink, WaitsForAPipeThatDoesNotBlock) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  ASSERT_EQ(::fcntl(ends[1], F_SETFL, O_NONBLOCK), 0);
  int64_t received = 0;
  std::thread reader([&] {
    std::array<char, 64> bytes{};
    for (ssize_t count = 1; count > 0; received += count) count = ::read(ends[0], bytes.data(), bytes.size());
  });
  io::Sink sink(ends[1]);
  EXPECT_NO_THROW((sink.write(std::string(1 << 20, 'x')), sink.flush()));
  ::close(ends[1]);
  reader.join();
  ::close(ends[0]);
  EXPECT_EQ(received, 1 << 20);
}

}  // namespace
}  // namespace nearkit::test
