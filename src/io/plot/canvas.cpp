#include "io/plot/canvas.h"

#include <pango/pangocairo.h>

#include <algorithm>
#include <cmath>

#include "io/on_demand.h"

#define PANGO(function) NEARKIT_ON_DEMAND("libpangocairo-1.0.so.0", function)

namespace nearkit::io {
namespace {

void use(cairo_t* pen, Color color, double opacity = 1) {
  PANGO(cairo_set_source_rgba)(pen, color.red / 255.0, color.green / 255.0, color.blue / 255.0, opacity);
}

}  // namespace

Canvas::Canvas(int64_t width, int64_t height) : width_(width), height_(height), pixels_(width * height, 0xffffff) {
  const auto columns = static_cast<int>(width), rows = static_cast<int>(height);
  cairo_surface_t* surface = PANGO(cairo_image_surface_create_for_data)(
      reinterpret_cast<unsigned char*>(pixels_.data()), CAIRO_FORMAT_RGB24, columns, rows, 4 * columns);
  pen_.reset(PANGO(cairo_create)(surface), PANGO(cairo_destroy));
  PANGO(cairo_surface_destroy)(surface);
  if (PANGO(cairo_status)(pen_.get()) != CAIRO_STATUS_SUCCESS) throw Error("cairo cannot draw a picture of this size");
  PANGO(cairo_set_line_cap)(pen_.get(), CAIRO_LINE_CAP_ROUND);

  layout_.reset(PANGO(pango_cairo_create_layout)(pen_.get()), PANGO(g_object_unref));
  PangoFontDescription* font = PANGO(pango_font_description_from_string)("Sans 15px");
  PANGO(pango_layout_set_font_description)(layout_.get(), font);
  PANGO(pango_font_description_free)(font);
  PANGO(pango_layout_set_single_paragraph_mode)(layout_.get(), TRUE);
}

void Canvas::fill(const Box& box, Color color) {
  const int64_t left = std::max<int64_t>(box.left, 0), count = std::min(box.right(), width_) - left;
  for (int64_t y = std::max<int64_t>(box.top, 0); count > 0 && y < std::min(box.bottom(), height_); ++y) {
    std::fill_n(&pixels_[y * width_ + left], count, color.red << 16 | color.green << 8 | color.blue);
  }
}

void Canvas::frame(const Box& box) {
  for (const int64_t y : {box.top - 1, box.bottom()}) fill({box.left - 1, y, box.width + 2, 1}, ink);
  for (const int64_t x : {box.left - 1, box.right()}) fill({x, box.top, 1, box.height}, ink);
}

void Canvas::line(Point from, Point to, double radius, Color color, double opacity) {
  // cairo's coordinates have 24 bits before the point.
  if (!(std::abs(from.x) + std::abs(from.y) + std::abs(to.x) + std::abs(to.y) < 0x1p22)) return;
  use(pen_.get(), color, opacity);
  PANGO(cairo_set_line_width)(pen_.get(), 2 * radius);
  PANGO(cairo_move_to)(pen_.get(), from.x, from.y);
  PANGO(cairo_line_to)(pen_.get(), to.x, to.y);
  PANGO(cairo_stroke)(pen_.get());
}

Box Canvas::lay_out(const std::string& text) const {
  int width = 0, height = 0;
  PANGO(pango_layout_set_text)(layout_.get(), text.c_str(), -1);
  PANGO(pango_layout_get_pixel_size)(layout_.get(), &width, &height);
  return {0, 0, width, height};
}

void Canvas::text(int64_t x, int64_t y, const std::string& text, Align align) {
  const Box size = lay_out(text);
  if (align != Align::left) x -= size.width / (align == Align::center ? 2 : 1);
  y -= size.height / 2;
  use(pen_.get(), ink);
  PANGO(cairo_move_to)(pen_.get(), static_cast<double>(x), static_cast<double>(y));
  PANGO(pango_cairo_show_layout)(pen_.get(), layout_.get());
}

Image Canvas::image() const {
  Image image = blank_image(width_, height_, 3);
  uint8_t* out = image.pixels.values.data();
  for (const uint32_t pixel : pixels_) {
    for (const int shift : {16, 8, 0}) *out++ = static_cast<uint8_t>(pixel >> shift);
  }
  return image;
}

}  // namespace nearkit::io
