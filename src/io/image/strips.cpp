#include "io/image/strips.h"

#include <libdeflate.h>
#include <zlib.h>

#include <memory>
#include <new>

#include "nearkit/error.h"

namespace nearkit::io {
namespace {

std::string raw_deflate(std::string_view bytes, int level) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  const size_t room = libdeflate_deflate_compress_bound(compressor.get(), bytes.size());
  const auto out = std::make_unique_for_overwrite<char[]>(room);
  return {out.get(), libdeflate_deflate_compress(compressor.get(), bytes.data(), bytes.size(), out.get(), room)};
}

/// libdeflate always ends its stream. To let another follow, the last block loses its mark, and an empty stored block
/// leads to a byte boundary. Only inflating tells where that block starts and ends; `scratch` takes what comes out.
void leave_open(std::string& stream, std::string& scratch) {
  z_stream walker{};
  if (inflateInit2(&walker, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&walker, inflateEnd);
  walker.next_in = reinterpret_cast<Bytef*>(stream.data());
  walker.avail_in = static_cast<uInt>(stream.size());
  walker.next_out = reinterpret_cast<Bytef*>(scratch.data());
  walker.avail_out = static_cast<uInt>(scratch.size());
  constexpr int spare_bits = 63, in_last_block = 64, between_blocks = 128;
  size_t start = 0, end = 0;  // In bits.
  do {
    if (inflate(&walker, Z_BLOCK) != Z_OK || (walker.data_type & between_blocks) == 0) {
      throw Error("cannot compress the picture");
    }
    start = end;
    end = 8 * walker.total_in - static_cast<size_t>(walker.data_type & spare_bits);
  } while ((walker.data_type & in_last_block) == 0);
  stream[start / 8] = static_cast<char>(stream[start / 8] & ~(1 << start % 8));
  // The stored block's header is three zero bits, and libdeflate fills its last byte with zeros.
  stream.resize((end + 3 + 7) / 8);
  stream.append("\0\0\xff\xff", 4);
}

}  // namespace

std::string zlib_compress(std::string_view bytes, int level) {
  return zlib_compress_strips(1, [&](int64_t) { return std::string(bytes); }, level, {})[0];
}

std::vector<std::string> zlib_compress_strips(int64_t count, const std::function<std::string(int64_t)>& strip,
                                              int level, const ForEach& for_each) {
  std::vector<std::string> pieces(static_cast<size_t>(count));
  std::vector<std::pair<uint32_t, z_off_t>> checksums(pieces.size());
  const auto compress_one = [&](int64_t index) {
    std::string bytes = strip(index);
    const auto i = static_cast<size_t>(index);
    checksums[i] = {libdeflate_adler32(1, bytes.data(), bytes.size()), std::ssize(bytes)};
    pieces[i] = raw_deflate(bytes, level);
    if (index + 1 < count) leave_open(pieces[i], bytes);
  };
  if (for_each) {
    for_each(count, compress_one);
  } else {
    for (int64_t index = 0; index < count; ++index) compress_one(index);
  }
  uLong checksum = 1;
  for (const auto& [part, size] : checksums) checksum = adler32_combine(checksum, part, size);
  pieces.front().insert(0, "\x78\x9c");
  pieces.back() += big_endian(checksum);
  return pieces;
}

}  // namespace nearkit::io
