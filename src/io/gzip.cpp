#include "io/gzip.h"

#include <zlib.h>

#include <algorithm>
#include <array>

#include "files/naming.h"

namespace nearkit::io {

bool is_gzip(std::string_view file) { return file.starts_with("\x1f\x8b"); }

Bytes gunzip(std::string_view file, size_t most, int64_t memory_limit) {
  constexpr int gzip_wrapper = 16;
  constexpr size_t max_input = size_t{1} << 30;  // zlib counts in 32 bits.
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + gzip_wrapper) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);

  GrowingBuffer buffer(memory_limit);
  std::array<Bytef, 1 << 17> chunk{};
  while (buffer.size() < most) {
    const size_t offered = std::min(file.size(), max_input);
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(file.data()));
    stream.avail_in = static_cast<uInt>(offered);
    stream.next_out = chunk.data();
    stream.avail_out = static_cast<uInt>(std::min(chunk.size(), most - buffer.size()));
    const int status = inflate(&stream, Z_NO_FLUSH);
    file.remove_prefix(offered - stream.avail_in);
    std::copy(chunk.data(), stream.next_out, buffer.extend(static_cast<size_t>(stream.next_out - chunk.data())));

    if (status == Z_STREAM_END) {
      // Like gzip itself, accept the zeros with which tapes and some archivers pad a file.
      if (file.find_first_not_of('\0') == std::string_view::npos) break;
      inflateReset(&stream);
    } else if (status == Z_BUF_ERROR) {
      reject("truncated: the gzip stream breaks off after ", buffer.size(), " bytes");
    } else if (status != Z_OK) {
      reject("damaged gzip stream: ", stream.msg != nullptr ? stream.msg : zError(status));
    }
  }
  return buffer.release();
}

}  // namespace nearkit::io
