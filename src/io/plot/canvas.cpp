#include "io/plot/canvas.h"

#include <iconv.h>
#include <stb/stb_easy_font.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cmath>
#include <vector>

namespace nearkit::io {
namespace {

constexpr int64_t font_scale = 2;
constexpr int64_t capital_height = 7;

std::string to_ascii(std::string text) {
  const auto is_foreign = [](unsigned char byte) { return byte < ' ' || byte > '~'; };
  if (std::none_of(text.begin(), text.end(), is_foreign)) return text;
  // iconv takes its table of look-alikes from the thread's locale.
  const locale_t locale = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = ::uselocale(locale);
  iconv_t converter = ::iconv_open("ASCII//TRANSLIT", "UTF-8");
  if (reinterpret_cast<intptr_t>(converter) != -1) {
    std::string ascii(4 * text.size(), '\0');
    char* in = text.data();
    char* out = ascii.data();
    size_t in_left = text.size();
    size_t out_left = ascii.size();
    ::iconv(converter, &in, &in_left, &out, &out_left);
    if (in_left == 0) text.assign(ascii.data(), out);
    ::iconv_close(converter);
  }
  ::uselocale(previous);
  if (locale != nullptr) ::freelocale(locale);
  std::replace_if(text.begin(), text.end(), is_foreign, '?');
  return text;
}

}  // namespace

Canvas::Canvas(int64_t width, int64_t height, int64_t memory_limit)
    : image_(blank_image(width, height, 3, memory_limit)) {
  fill({0, 0, width, height}, paper);
}

void Canvas::pixel(int64_t x, int64_t y, Color color, double opacity) {
  if (x < 0 || y < 0 || x >= image_.width || y >= image_.height) return;
  uint8_t* level = &image_.pixels(y * image_.width + x, 0);
  for (const uint8_t over : {color.red, color.green, color.blue}) {
    *level = opacity == 1 ? over : static_cast<uint8_t>(std::lround(*level + (over - *level) * opacity));
    ++level;
  }
}

void Canvas::fill(const Box& box, Color color) {
  for (int64_t y = std::max<int64_t>(box.top, 0); y < std::min(box.bottom(), image_.height); ++y) {
    for (int64_t x = std::max<int64_t>(box.left, 0); x < std::min(box.right(), image_.width); ++x) pixel(x, y, color);
  }
}

void Canvas::frame(const Box& box, Color color) {
  for (const int64_t y : {box.top - 1, box.bottom()}) fill({box.left - 1, y, box.width + 2, 1}, color);
  for (const int64_t x : {box.left - 1, box.right()}) fill({x, box.top, 1, box.height}, color);
}

void Canvas::line(Point from, Point to, double radius, Color color, double opacity) {
  const Point step{to.x - from.x, to.y - from.y};
  const double length_squared = step.x * step.x + step.y * step.y;
  if (!std::isfinite(length_squared)) return;
  const auto clip = [](double at, int64_t size) {
    return static_cast<int64_t>(std::clamp(at, 0.0, static_cast<double>(size)));
  };
  const int64_t left = clip(std::min(from.x, to.x) - radius - 1, image_.width);
  const int64_t right = clip(std::max(from.x, to.x) + radius + 2, image_.width);
  const int64_t bottom = clip(std::max(from.y, to.y) + radius + 2, image_.height);
  for (int64_t y = clip(std::min(from.y, to.y) - radius - 1, image_.height); y < bottom; ++y) {
    for (int64_t x = left; x < right; ++x) {
      const Point offset{static_cast<double>(x) + 0.5 - from.x, static_cast<double>(y) + 0.5 - from.y};
      const double along =
          length_squared > 0 ? std::clamp((offset.x * step.x + offset.y * step.y) / length_squared, 0.0, 1.0) : 0;
      const Point away{offset.x - along * step.x, offset.y - along * step.y};
      const double cover = radius + 0.5 - std::sqrt(away.x * away.x + away.y * away.y);
      if (cover > 0) pixel(x, y, color, opacity * std::min(cover, 1.0));
    }
  }
}

void Canvas::text(int64_t x, int64_t y, const std::string& text, Align align, Color color) {
  struct Vertex {
    float x, y, z;
    uint32_t color;
  };
  using Stroke = std::array<Vertex, 4>;
  constexpr size_t most_letters = 1000;
  constexpr size_t most_strokes = 16;
  std::string ascii = to_ascii(text).substr(0, most_letters);
  if (ascii.empty()) return;
  std::vector<Stroke> strokes(ascii.size() * most_strokes);
  strokes.resize(stb_easy_font_print(0, 0, ascii.data(), nullptr, strokes.data(),
                                     static_cast<int>(strokes.size() * sizeof(Stroke))));
  if (align != Align::left) x -= text_width(ascii) / (align == Align::center ? 2 : 1);
  y -= font_scale * capital_height / 2;
  const auto scaled = [](float units) { return font_scale * static_cast<int64_t>(units); };
  for (const auto& [first, second, third, fourth] : strokes) {
    fill({x + scaled(first.x), y + scaled(first.y), scaled(third.x - first.x), scaled(third.y - first.y)}, color);
  }
}

int64_t Canvas::text_width(const std::string& text) { return font_scale * stb_easy_font_width(to_ascii(text).data()); }

}  // namespace nearkit::io
