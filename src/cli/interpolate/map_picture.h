// A picture of a grid's cells, with axes in the grid's coordinates and a legend to the right.
#pragma once

#include "io/plot/axes.h"
#include "nearkit/interpolate.h"

namespace nearkit::cli {

/// A colour bar over a range of values, or where there are entries, a list of them.
struct Legend {
  std::string title;
  io::Interval range{};
  std::vector<std::pair<io::Color, std::string>> entries{};
};

class MapPicture {
 public:
  /// How many cells along each side must share a pixel, for a picture of `most_cells`.
  static int64_t step_for(int64_t width, int64_t height, int64_t most_cells);

  /// A small grid is enlarged by a whole factor.
  MapPicture(int64_t width, int64_t height, const Bounds& bounds, const Legend& legend, int64_t step);

  void paint(int64_t col, int64_t row, io::Color color) {
    canvas_.fill({axes_.box.left + col / step_ * zoom_, axes_.box.top + row / step_ * zoom_, zoom_, zoom_}, color);
  }

  /// A spot that shows however small the cells are.
  void mark(io::Point at, io::Color color) { canvas_.disc(axes_.place(at), 2, color); }

  [[nodiscard]] io::Image image() const { return canvas_.image(); }

 private:
  void draw(const Legend& legend);

  int64_t step_, zoom_;
  io::Axes axes_;
  io::Canvas canvas_;
};

}  // namespace nearkit::cli
