// A picture to draw on, with cairo. Coordinates are pixels from the top left, and what lies outside is clipped.
#pragma once

#include <memory>
#include <string>

#include "io/image/image.h"
#include "io/plot/colors.h"

struct _cairo;
struct _PangoLayout;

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

  /// All `paper`. A side has at most 32,767 pixels.
  Canvas(int64_t width, int64_t height);
  Canvas(Canvas&&) = default;

  void fill(const Box& box, Color color);

  /// A line of one pixel just outside the box.
  void frame(const Box& box);

  /// These two have smooth edges.
  void disc(Point center, double radius, Color color, double opacity = 1) {
    line(center, center, radius, color, opacity);
  }
  void line(Point from, Point to, double radius, Color color, double opacity = 1);

  /// One line of UTF-8, whose middle is at height `y`. Pango finds a font for each script among the system's.
  void text(int64_t x, int64_t y, const std::string& text, Align align = Align::left);
  static int64_t text_width(const std::string& text) { return Canvas(1, 1).lay_out(text).width; }

  [[nodiscard]] Image image() const;

 private:
  [[nodiscard]] Box lay_out(const std::string& text) const;

  int64_t width_, height_;
  std::vector<uint32_t> pixels_;
  std::shared_ptr<_cairo> pen_;
  std::shared_ptr<_PangoLayout> layout_;
};

}  // namespace nearkit::io
