#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "io/array_reader.h"
#include "nearkit/error.h"
#include "test_files.h"

namespace nearkit::test {
namespace {

using enum ElementType;

/// The elements' bytes, row after row.
std::string contents(const MatrixView& view) {
  std::string bytes;
  for (int64_t row = 0; row < view.rows(); ++row) {
    for (int64_t col = 0; col < view.cols(); ++col) {
      const int64_t offset = row * view.row_stride_bytes() + col * view.col_stride_bytes();
      bytes.append(static_cast<const char*>(view.data()) + offset, static_cast<size_t>(element_size(view.type())));
    }
  }
  return bytes;
}

std::string counting_bytes(int64_t count) {
  std::string bytes(static_cast<size_t>(count), '\0');
  std::iota(bytes.begin(), bytes.end(), uint8_t{0});
  return bytes;
}

std::string big_endian(std::string bytes, int64_t size) {
  for (auto at = bytes.begin(); at != bytes.end(); at += size) std::reverse(at, at + size);
  return bytes;
}

class Read : public testing::Test {
 protected:
  // The name has no extension, since formats are told apart by content.
  static io::Array read(const std::string& file, int64_t memory_limit = io::no_limit) {
    ::unlink("input");
    write_file("input", file);
    return io::read_array("input", memory_limit);
  }

  static void expect_array(const io::Array& array, ElementType type, int64_t rows, int64_t cols,
                           const std::string& values) {
    EXPECT_EQ(array.view.type(), type);
    EXPECT_EQ(array.view.rows(), rows);
    EXPECT_EQ(array.view.cols(), cols);
    EXPECT_EQ(contents(array.view), values);
  }

  static void expect_refused(const std::string& file, const std::string& cause, int64_t memory_limit = io::no_limit) {
    try {
      read(file, memory_limit);
      ADD_FAILURE() << "accepted a file that should give: " << cause;
    } catch (const InvalidInput& error) {
      const std::string message = error.what();
      EXPECT_TRUE(message.starts_with("input: ") && message.find(cause) != std::string::npos)
          << message << "\nlacks: " << cause;
    }
  }

  ScratchFolder folder_;
};

TEST_F(Read, NpyOfEveryTypeVersionAndByteOrder) {
  const std::vector<std::pair<std::string, ElementType>> types{
      {"i1", int8},   {"i2", int16},  {"i4", int32},   {"i8", int64},   {"u1", uint8},  {"u2", uint16},
      {"u4", uint32}, {"u8", uint64}, {"f2", float16}, {"f4", float32}, {"f8", float64}};
  for (const auto& [code, type] : types) {
    for (const int version : {1, 2, 3}) {
      SCOPED_TRACE(code + ", version " + std::to_string(version));
      const std::string values = counting_bytes(6 * element_size(type));
      const io::Array native = read(npy(std::string("<") + code, "(2, 3)", values, false, version));
      expect_array(native, type, 2, 3, values);
      EXPECT_EQ(native.storage.allocated, 0);
      expect_array(read(npy(std::string(">") + code, "(2, 3)", big_endian(values, element_size(type)), false, version)),
                   type, 2, 3, values);
    }
  }
  expect_array(read(npy("|b1", "(2,)", {1, 0})), uint8, 2, 1, {1, 0});
}

TEST_F(Read, FortranOrderIsMappedInPlace) {
  const io::Array array = read(npy("<i2", "(2, 3)", raw<int16_t>({1, 4, 2, 5, 3, 6}), true));
  expect_array(array, int16, 2, 3, raw<int16_t>({1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(array.storage.allocated, 0);
}

TEST_F(Read, TrailingAxesFlattenAlikeInBothOrders) {
  std::vector<int16_t> c_order(48);
  std::iota(c_order.begin(), c_order.end(), 0);
  std::vector<int16_t> fortran_order(48);
  for (int i = 0; i < 48; ++i) fortran_order[i / 24 + 2 * (i / 8 % 3) + 6 * (i / 2 % 4) + 24 * (i % 2)] = c_order[i];
  expect_array(read(npy("<i2", "(2, 3, 4, 2)", raw(c_order))), int16, 2, 24, raw(c_order));
  expect_array(read(npy("<i2", "(2, 3, 4, 2)", raw(fortran_order), true)), int16, 2, 24, raw(c_order));
  expect_array(read(npy(">i2", "(2, 3, 4, 2)", big_endian(raw(fortran_order), 2), true)), int16, 2, 24, raw(c_order));
}

TEST_F(Read, EmptyArraysKeepTheirShape) {
  expect_array(read(npy(">f4", "(0, 3, 2)", "", true)), float32, 0, 6, "");
  expect_array(read(npy("<f4", "(3, 0)", "")), float32, 3, 0, "");
}

TEST_F(Read, HeadersFromOtherWriters) {
  expect_array(read(npy_with_header(R"({"shape":(1L,2L),"fortran_order":False,"descr":"u1"})", "ab")), uint8, 1, 2,
               "ab");
}

TEST_F(Read, TypesThatAreNotNumbersAreNamed) {
  expect_refused(npy("|O", "(1,)", "pickle"), "Python objects");
  expect_refused(npy("<c8", "(1,)", "12345678"), "complex numbers");
  expect_refused(npy("<U1", "(1,)", "1234"), "text");
  expect_refused(npy("<f16", "(1,)", counting_bytes(16)), "'<f16'");
  expect_refused(npy_with_header("{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (1,)}", "1234"),
                 "structured");
}

TEST_F(Read, DamagedHeaders) {
  expect_refused("", "empty");
  expect_refused(counting_bytes(100), "no known format");
  expect_refused("PK\3\4....", "archive");
  expect_refused(npy("|u1", "(1,)", "a", false, 4), "version 4");
  expect_refused(npy("|u1", "()", "a"), "single number");
  expect_refused(npy("|u1", "(-1,)", "a"), "expected an extent");
  expect_refused(npy("|u1", "(99999999999999999999,)", "a"), "expected an extent");
  expect_refused(npy("|u1", "(1 1)", "a"), "expected ')'");
  expect_refused(npy_with_header("{'descr': '|u1', 'shape': (1,)}", "a"), "needs the keys");
  expect_refused(npy_with_header("{'shape': (1,), 'shape': (1,)}", "a"), "repeated key 'shape'");
  expect_refused(npy_with_header("{'descr", "a"), "quoted string");
  expect_refused(npy("|u1", "(1,)", "ab"), "goes on after");
}

TEST_F(Read, EveryTruncationIsRefused) {
  const std::string values = counting_bytes(24);
  for (const std::string& file : {npy("<f4", "(2, 3)", values), npy("<f4", "(2, 3)", values, false, 2),
                                  idx(0x0d, {2, 3}, values), gzip(idx(0x0d, {2, 3}, values))}) {
    for (size_t size = 1; size < file.size(); ++size) expect_refused(file.substr(0, size), size < 6 ? "" : "truncated");
  }
}

TEST_F(Read, HugeClaimsAreRefusedBeforeAllocating) {
  // With a limit of one byte, any allocation would give another message.
  expect_refused(npy(">f8", "(1000000000, 1000)", "12345678"), "truncated: the header claims 1000000000 x 1000", 1);
  expect_refused(npy("<f8", "(4294967296, 4294967296)", ""), "more than any file can hold", 1);
  expect_refused(npy("<f8", "(0, 4294967296, 4294967296)", ""), "more than any file can hold", 1);
  expect_refused(gzip(idx(0x08, {0xffffffff, 1000}, "a")), "bytes of gzip cannot hold", 1);
  expect_refused(std::string("\x93NUMPY\2\0\xff\xff\xff\xff", 12), "claims a length of 4294967295", 1);
}

TEST_F(Read, IdxOfEveryTypePackedOrNot) {
  const std::vector<std::pair<char, ElementType>> types{{0x08, uint8}, {0x09, int8},    {0x0b, int16},
                                                        {0x0c, int32}, {0x0d, float32}, {0x0e, float64}};
  for (const auto& [code, type] : types) {
    const std::string values = counting_bytes(12 * element_size(type));
    const std::string file = idx(code, {3, 2, 2}, big_endian(values, element_size(type)));
    expect_array(read(file), type, 3, 4, values);
    expect_array(read(gzip(file)), type, 3, 4, values);
  }
}

TEST_F(Read, GzipMembersPaddingAndChecksum) {
  const std::string values = counting_bytes(1'000'000);
  const std::string file = idx(0x08, {1'000'000}, values);
  expect_array(read(gzip(file.substr(0, 5)) + gzip(file.substr(5)) + std::string(9, '\0')), uint8, 1'000'000, 1,
               values);
  expect_refused(gzip(file + "a"), "goes on after");
  std::string damaged = gzip(file);
  damaged[damaged.size() - 8] ^= 1;
  expect_refused(damaged, "damaged gzip stream");
}

TEST_F(Read, ZerosAtDeflatesBestRatio) {
  EXPECT_EQ(read(gzip(idx(0x08, {4000, 4000}, std::string(size_t{4000} * 4000, '\0')))).view.rows(), 4000);
}

TEST_F(Read, OnlyCopiesCountTowardsTheMemoryLimit) {
  const std::string values = counting_bytes(400);
  EXPECT_EQ(read(npy("<i4", "(100,)", values), 1).view.rows(), 100);
  EXPECT_EQ(read(npy(">i4", "(100,)", values), 400).storage.allocated, 400);
  expect_refused(npy(">i4", "(100,)", values), "memory limit", 399);
  expect_refused(gzip(npy("<i4", "(100,)", values)), "memory limit", 399);
}

TEST_F(Read, FromAPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const std::string file = npy("|u1", "(2, 2)", "abcd");
  ASSERT_EQ(::write(ends[1], file.data(), file.size()), std::ssize(file));
  ::close(ends[1]);
  expect_array(io::read_array("/dev/fd/" + std::to_string(ends[0])), uint8, 2, 2, "abcd");
  ::close(ends[0]);
}

}  // namespace
}  // namespace nearkit::test
