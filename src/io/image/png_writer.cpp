#include "io/image/png_writer.h"

#include <libdeflate.h>

#include <algorithm>
#include <array>

#include "io/image/decoders.h"

namespace nearkit::io {
namespace {

/// libdeflate's. With indexed photographs, level 4 makes files up to 5% larger, and level 6 under 2% smaller.
constexpr int level = 5;

/// A strip starts without history, which costs up to 2% at this size.
constexpr int64_t strip_bytes = 400'000;

class PngFile {
 public:
  PngFile(int64_t width, int64_t height, int depth, int color_type, const Appearance& appearance) : height_(height) {
    check_image_size(width, height, 0, no_limit);
    add("IHDR", big_endian(static_cast<uint64_t>(width)) + big_endian(static_cast<uint64_t>(height)) +
                    std::string{static_cast<char>(depth), static_cast<char>(color_type), 0, 0, 0});
    const bool has_profile = profile_describes(appearance.icc_profile, (color_type & 2) != 0 ? "RGB " : "GRAY");
    if (has_profile) add("iCCP", std::string("ICC profile\0\0", 13) + zlib_compress(appearance.icc_profile, level));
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

  /// fill(y, out) writes a line's filter and then its `size` bytes over zeros.
  std::string finish(int64_t size, const std::function<void(int64_t, uint8_t*)>& fill, const ForEach& for_each) {
    // An even number of strips keeps two threads busy.
    const int64_t bytes = (size + 1) * height_, pairs = (bytes + strip_bytes * 3 / 2) / (2 * strip_bytes);
    const int64_t count = size > (1 << 28) ? 1 : std::clamp<int64_t>(2 * pairs, 1, height_);
    const auto strip = [&](int64_t index) {
      const int64_t top = height_ * index / count, bottom = height_ * (index + 1) / count;
      std::string lines(static_cast<size_t>((bottom - top) * (size + 1)), '\0');
      for (int64_t y = top; y < bottom; ++y) fill(y, reinterpret_cast<uint8_t*>(lines.data()) + (y - top) * (size + 1));
      return lines;
    };
    const std::vector<std::string> pieces = zlib_compress_strips(count, strip, level, for_each);
    size_t total = file_.size();
    for (const std::string& piece : pieces) total += piece.size() + 32;
    file_.reserve(total);
    constexpr size_t most = size_t{1} << 30;
    for (const std::string_view piece : pieces) {
      for (size_t at = 0; at < piece.size(); at += most) add("IDAT", piece.substr(at, most));
    }
    add("IEND", "");
    return std::move(file_);
  }

 private:
  int64_t height_;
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
  const int64_t size = image.width * image.pixels.cols + 1, count = std::min(image.height, 1 + (1 << 16) / size);
  std::pair<size_t, Filter> best(SIZE_MAX, Filter::none);
  std::string sample(static_cast<size_t>(count * size), '\0');
  for (const Filter filter : {Filter::none, Filter::left, Filter::up}) {
    for (int64_t i = 0; i < count; ++i) {
      filter_line(image, filter, (image.height - count) / 2 + i, reinterpret_cast<uint8_t*>(sample.data()) + i * size);
    }
    best = std::min(best, {zlib_compress(sample, level).size(), filter});
  }
  return best.second;
}

}  // namespace

std::string encode_png(const Image& image, const ForEach& for_each) {
  const int64_t channels = image.pixels.cols;
  if (channels < 1 || channels > 4 || std::ssize(image.pixels.values) != image.width * image.height * channels) {
    throw InvalidInput("the pixels do not fit the picture's size");
  }
  constexpr std::array color_types{0, 4, 2, 6};
  PngFile file(image.width, image.height, 8, color_types[static_cast<size_t>(channels - 1)], image.appearance);
  const Filter filter = best_filter(image);
  return file.finish(
      image.width * channels, [&](int64_t y, uint8_t* out) { filter_line(image, filter, y, out); }, for_each);
}

std::string encode_indexed_png(const Matrix<uint8_t>& palette, const Matrix<int32_t>& indices,
                               const Appearance& appearance, const ForEach& for_each) {
  if (palette.rows < 1 || palette.rows > 256) {
    throw InvalidInput("a PNG cannot have a palette of " + std::to_string(palette.rows) + " colours");
  }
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
  return file.finish((indices.cols * depth + 7) / 8, pack, for_each);
}

}  // namespace nearkit::io
