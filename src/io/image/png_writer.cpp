#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <memory>

#include "files/naming.h"
#include "io/image/decoders.h"

namespace nearkit::io {
namespace {

/// libdeflate's. With indexed photographs, level 4 makes files up to 5% larger, and level 6 under 2% smaller.
constexpr int level = 5;

std::string zlib_compress(std::string_view bytes) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  const size_t room = libdeflate_zlib_compress_bound(compressor.get(), bytes.size());
  const auto out = std::make_unique_for_overwrite<char[]>(room);
  return {out.get(), libdeflate_zlib_compress(compressor.get(), bytes.data(), bytes.size(), out.get(), room)};
}

/// `count` lines, for each of which fill(y, out) writes a filter and then `size` bytes over zeros.
std::string compress_lines(int64_t count, int64_t size, const auto& fill) {
  std::string lines(static_cast<size_t>(count * (size + 1)), '\0');
  for (int64_t y = 0; y < count; ++y) fill(y, reinterpret_cast<uint8_t*>(lines.data()) + y * (size + 1));
  return zlib_compress(lines);
}

class PngFile {
 public:
  PngFile(int64_t width, int64_t height, int depth, int color_type, const Appearance& appearance) {
    check_image_size(width, height, 0, no_limit);
    add("IHDR", big_endian(static_cast<uint64_t>(width)) + big_endian(static_cast<uint64_t>(height)) +
                    std::string{static_cast<char>(depth), static_cast<char>(color_type), 0, 0, 0});
    const bool has_profile = profile_describes(appearance.icc_profile, (color_type & 2) != 0 ? "RGB " : "GRAY");
    if (has_profile) add("iCCP", std::string("ICC profile\0\0", 13) + zlib_compress(appearance.icc_profile));
    for (const auto& [name, contents] : appearance.png_chunks) {
      if (name != "sRGB" || !has_profile) add(name, contents);
    }
  }

  void add(std::string_view name, std::string_view contents) {
    file_ += big_endian(contents.size());
    const size_t start = file_.size();
    file_.append(name).append(contents);
    file_ += big_endian(libdeflate_crc32(0, &file_[start], file_.size() - start));
  }

  std::string finish(std::string_view compressed_lines) {
    constexpr size_t most = size_t{1} << 30, room_for_frames = 256;
    file_.reserve(file_.size() + compressed_lines.size() + room_for_frames);
    for (size_t at = 0; at < compressed_lines.size(); at += most) add("IDAT", compressed_lines.substr(at, most));
    add("IEND", "");
    return std::move(file_);
  }

 private:
  std::string file_{png_signature};
};

enum class Filter : uint8_t { none, left, up };

void filter_line(const Image& image, Filter filter, int64_t y, uint8_t* out) {
  const int64_t size = image.width * image.pixels.cols;
  const uint8_t* const line = &image.pixels(y * image.width, 0);
  const int64_t back = filter == Filter::left ? image.pixels.cols : size;
  const int64_t plain = filter == Filter::left ? back : filter == Filter::up && y > 0 ? 0 : size;
  *out++ = static_cast<uint8_t>(filter);
  std::copy_n(line, plain, out);
  for (int64_t at = plain; at < size; ++at) out[at] = static_cast<uint8_t>(line[at] - line[at - back]);
}

/// Few colours compress best as they are, and smooth ones as differences, so some lines are tried each way.
Filter best_filter(const Image& image) {
  const int64_t size = image.width * image.pixels.cols, count = std::min(image.height, 1 + (1 << 16) / (size + 1));
  std::pair<size_t, Filter> best(SIZE_MAX, Filter::none);
  for (const Filter filter : {Filter::none, Filter::left, Filter::up}) {
    const auto fill = [&](int64_t i, uint8_t* out) { filter_line(image, filter, (image.height - count) / 2 + i, out); };
    best = std::min(best, {compress_lines(count, size, fill).size(), filter});
  }
  return best.second;
}

}  // namespace

std::string encode_png(const Image& image) {
  const int64_t channels = image.pixels.cols;
  if (channels < 1 || channels > 4 || std::ssize(image.pixels.values) != image.width * image.height * channels) {
    reject("the pixels do not fit the picture's size");
  }
  constexpr std::array color_types{0, 4, 2, 6};
  PngFile file(image.width, image.height, 8, color_types[static_cast<size_t>(channels - 1)], image.appearance);
  const Filter filter = best_filter(image);
  const auto fill = [&](int64_t y, uint8_t* out) { filter_line(image, filter, y, out); };
  return file.finish(compress_lines(image.height, image.width * channels, fill));
}

std::string encode_indexed_png(const Matrix<uint8_t>& palette, const Matrix<int32_t>& indices,
                               const Appearance& appearance) {
  if (palette.rows < 1 || palette.rows > 256) reject("a PNG cannot have a palette of ", palette.rows, " colours");
  int depth = 1;
  while (palette.rows > 1 << depth) depth *= 2;
  constexpr int indexed = 3;
  PngFile file(indices.cols, indices.rows, depth, indexed, appearance);
  std::string colors, alphas;
  for (int64_t entry = 0; entry < palette.rows; ++entry) {
    for (int c = 0; c < 3; ++c) colors += static_cast<char>(palette(entry, palette.cols < 3 ? 0 : c));
    if (palette.cols % 2 == 0) alphas += static_cast<char>(palette(entry, palette.cols - 1));
  }
  file.add("PLTE", colors);
  alphas.erase(alphas.find_last_not_of('\xff') + 1);
  if (!alphas.empty()) file.add("tRNS", alphas);

  const auto pack = [&indices, depth](int64_t y, uint8_t* out) {
    const int64_t width = indices.cols;
    const int32_t* const line = &indices(y, 0);
    if (depth == 8) {
      std::transform(line, line + width, out + 1, [](int32_t index) { return static_cast<uint8_t>(index); });
      return;
    }
    for (int64_t x = 0, bit = 0; x < width; ++x, bit += depth) {
      out[1 + (bit >> 3)] |= static_cast<uint8_t>(line[x] << (8 - depth - (bit & 7)));
    }
  };
  return file.finish(compress_lines(indices.rows, (indices.cols * depth + 7) / 8, pack));
}

}  // namespace nearkit::io
