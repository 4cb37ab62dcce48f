#include <algorithm>
#include <numeric>

#include "cli/files/files.h"
#include "cli/quantize/quantize_file.h"

namespace nearkit::cli {
namespace {

std::vector<Record> list_colors(const QuantizeResult& result) {
  const Matrix<uint8_t>& palette = result.palette;
  std::vector<Record> colors;
  for (int64_t entry = 0; entry < palette.rows; ++entry) {
    const auto color = [&](int c) -> int64_t { return palette(entry, palette.cols < 3 ? 0 : c); };
    const int64_t alpha = palette.cols % 2 == 0 ? palette(entry, palette.cols - 1) : 255;
    const int64_t rgb = color(0) << 16 | color(1) << 8 | color(2), count = result.counts[entry];
    colors.push_back({{"index", entry},
                      {"red", color(0)},
                      {"green", color(1)},
                      {"blue", color(2)},
                      {"alpha", alpha},
                      {"hex", text("#", std::hex, std::setfill('0'), std::setw(6), rgb)},
                      {"pixels", count},
                      {"share", static_cast<double>(count) / static_cast<double>(result.indices.values.size())}});
  }
  return colors;
}

void write_csv(io::Sink& sink, const std::vector<Record>& records) {
  sink.write(joined(std::views::keys(records.front()), ",") + "\n");
  io::CsvWriter csv(sink, ',', std::ssize(records.front()));
  for (const auto& [key, value] : std::views::join(records)) {
    if (const auto* word = std::get_if<std::string>(&value)) csv.cell(*word);
    if (const auto* whole = std::get_if<int64_t>(&value)) csv.number(*whole);
    if (const auto* real = std::get_if<double>(&value)) csv.number(*real);
  }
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

void write_palette(io::Sink& sink, PaletteFormat format, const QuantizedFile& file) {
  const QuantizeResult& result = file.result;
  if (format == PaletteFormat::csv) write_csv(sink, list_colors(result));
  if (format == PaletteFormat::json) sink.write(to_json({{"version", int64_t{1}}, {"colors", list_colors(result)}}));
  if (format == PaletteFormat::png) io::write_png(sink, paint(result.palette, swatch(result), file.appearance));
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
