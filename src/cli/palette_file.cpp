#include "cli/palette_file.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <numeric>

#include "io/image/png_writer.h"

namespace nearkit::cli {
namespace {

std::string listing(const QuantizeResult& result, bool json) {
  const Matrix<uint8_t>& palette = result.palette;
  std::string text = json ? "{\"version\": 1, \"colors\": [\n" : "index,red,green,blue,alpha,hex,pixels,share\n";
  for (int64_t entry = 0; entry < palette.rows; ++entry) {
    const auto color = [&](int c) -> int { return palette(entry, palette.cols < 3 ? 0 : c); };
    const int alpha = palette.cols % 2 == 0 ? palette(entry, palette.cols - 1) : 255;
    const int64_t count = result.counts[static_cast<size_t>(entry)];
    std::array<char, 32> share{};
    std::to_chars(share.data(), &share.back(),
                  static_cast<double>(count) / static_cast<double>(result.indices.values.size()));
    std::array<char, 256> line{};
    std::snprintf(line.data(), line.size(),
                  json ? R"( {"index": %d, "red": %d, "green": %d, "blue": %d, "alpha": %d, "hex": "#%02x%02x%02x", )"
                         R"("pixels": %d, "share": %s})"
                       : "%d,%d,%d,%d,%d,#%02x%02x%02x,%d,%s",
                  static_cast<int>(entry), color(0), color(1), color(2), alpha, color(0), color(1), color(2),
                  static_cast<int>(count), share.data());
    text.append(line.data()).append(json && entry + 1 < palette.rows ? ",\n" : "\n");
  }
  return json ? text + "]}\n" : text;
}

/// Only the palette's colours appear, so a short last row of squares is stretched.
Matrix<int32_t> swatch(const QuantizeResult& result) {
  const int64_t colors = result.palette.rows;
  std::vector<int32_t> order(static_cast<size_t>(colors));
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return result.counts[a] > result.counts[b]; });
  int64_t across = 16;
  while (across * across < colors) across *= 2;
  const int64_t width = std::max<int64_t>(768, across), side = width / across, bar = 96;
  Matrix<int32_t> picture{bar + (colors + across - 1) / across * side, width};
  picture.values.resize(static_cast<size_t>(picture.rows * width));

  const int64_t pixels = std::ssize(result.indices.values);
  int64_t before = 0;
  for (const int32_t entry : order) {
    const int64_t left = (before * width + pixels / 2) / pixels;
    before += result.counts[entry];
    for (int64_t x = left; x < (before * width + pixels / 2) / pixels; ++x) {
      for (int64_t y = 0; y < bar; ++y) picture(y, x) = entry;
    }
  }
  for (int64_t y = bar; y < picture.rows; ++y) {
    const int64_t first = (y - bar) / side * across, count = std::min(across, colors - first);
    for (int64_t x = 0; x < width; ++x) picture(y, x) = order[first + x * count / width];
  }
  return picture;
}

}  // namespace

std::string palette_file(const QuantizeResult& result, PaletteFormat format, const io::Appearance& appearance) {
  if (format != PaletteFormat::png) return listing(result, format == PaletteFormat::json);
  return io::encode_png(paint(result.palette, swatch(result), appearance));
}

io::Image paint(const Matrix<uint8_t>& palette, const Matrix<int32_t>& indices, const io::Appearance& appearance,
                int64_t memory_limit) {
  io::Image image = io::blank_image(indices.cols, indices.rows, palette.cols, memory_limit);
  image.appearance = appearance;
  uint8_t* out = image.pixels.values.data();
  for (const int32_t index : indices.values) {
    for (int64_t c = 0; c < palette.cols; ++c) *out++ = palette(index, c);
  }
  return image;
}

}  // namespace nearkit::cli
