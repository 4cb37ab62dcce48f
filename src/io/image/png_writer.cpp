#include "io/image/png_writer.h"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include "io/image/decoders.h"

namespace nearkit::io {
namespace {

std::string deflated(std::string_view bytes) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(6), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string out(libdeflate_zlib_compress_bound(compressor.get(), bytes.size()), '\0');
  out.resize(libdeflate_zlib_compress(compressor.get(), bytes.data(), bytes.size(), out.data(), out.size()));
  return out;
}

std::string big_endian(uint64_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
          static_cast<char>(value)};
}

void add_chunk(std::string& file, std::string_view name, std::string_view contents) {
  file += big_endian(contents.size());
  const size_t start = file.size();
  file.append(name).append(contents);
  file += big_endian(libdeflate_crc32(0, &file[start], file.size() - start));
}

}  // namespace

std::string encode_png(const Image& image) {
  const int64_t channels = image.pixels.cols;
  check_image_size(image.width, image.height, channels, no_limit);
  if (channels < 1 || channels > 4 || std::ssize(image.pixels.values) != image.width * image.height * channels) {
    throw InvalidInput("the pixels do not fit the picture's size");
  }
  constexpr std::array<char, 4> color_types{0, 4, 2, 6};
  std::string file(png_signature);
  add_chunk(file, "IHDR",
            big_endian(static_cast<uint64_t>(image.width)) + big_endian(static_cast<uint64_t>(image.height)) +
                std::string{8, color_types[static_cast<size_t>(channels - 1)], 0, 0, 0});
  std::string rows;
  for (int64_t y = 0; y < image.height; ++y) {
    rows += '\0';
    rows.append(reinterpret_cast<const char*>(&image.pixels(y * image.width, 0)),
                static_cast<size_t>(image.width * channels));
  }
  const std::string stream = deflated(rows);
  constexpr size_t most = size_t{1} << 20;
  for (size_t at = 0; at < stream.size(); at += most)
    add_chunk(file, "IDAT", std::string_view(stream).substr(at, most));
  add_chunk(file, "IEND", "");
  return file;
}

}  // namespace nearkit::io
