// An RGB picture to draw on. Coordinates are pixels from the top left, and whatever lies outside is clipped.
#pragma once

#include <cstdint>
#include <string>

#include "io/image/image.h"
#include "io/plot/colors.h"

namespace nearkit::io {

struct Box {
  int64_t left = 0;
  int64_t top = 0;
  int64_t width = 0;
  int64_t height = 0;

  [[nodiscard]] int64_t right() const { return left + width; }
  [[nodiscard]] int64_t bottom() const { return top + height; }
};

struct Point {
  double x = 0;
  double y = 0;
};

enum class Align { left, center, right };

class Canvas {
 public:
  /// The pitch of lines of text.
  static constexpr int64_t text_height = 22;

  /// All `paper`. A size beyond max_image_pixels or `memory_limit` bytes is InvalidInput.
  Canvas(int64_t width, int64_t height, int64_t memory_limit = no_limit);

  void pixel(int64_t x, int64_t y, Color color, double opacity = 1);
  void fill(const Box& box, Color color);

  /// A line of one pixel just outside the box.
  void frame(const Box& box, Color color = ink);

  /// These two have smooth edges.
  void disc(Point center, double radius, Color color, double opacity = 1) {
    line(center, center, radius, color, opacity);
  }
  void line(Point from, Point to, double radius, Color color, double opacity = 1);

  /// One line of UTF-8, whose middle is at height `y`. The font is ASCII: é shows as e, and other scripts as ?.
  void text(int64_t x, int64_t y, const std::string& text, Align align = Align::left, Color color = ink);
  static int64_t text_width(const std::string& text);

  /// For write_png.
  [[nodiscard]] const Image& image() const { return image_; }

 private:
  Image image_;
};

}  // namespace nearkit::io
