// What decode_image is made of.
#pragma once

#include <array>
#include <csetjmp>
#include <cstdio>
#include <string>
#include <string_view>

#include "io/image/image.h"
#include "nearkit/error.h"

namespace nearkit::io {

inline constexpr std::string_view png_signature = "\x89PNG\r\n\x1a\n";

/// In meters.
inline constexpr double inch = 0.0254;

Image decode_png(std::string_view bytes, int64_t memory_limit, Depth depth);
Image decode_jpeg(std::string_view bytes, int64_t memory_limit);

/// Throws unless the size is within max_image_pixels, and `bytes_per_pixel` for each pixel within `memory_limit`.
void check_image_size(int64_t width, int64_t height, int64_t bytes_per_pixel, int64_t memory_limit);

[[noreturn]] void throw_more_than_file_holds(int64_t width, int64_t height, size_t file_size);

/// Adds a warning unless it is there already, or there are many.
void add_warning(Image& image, const std::string& warning);

/// Turns the longjmp by which libpng and libjpeg fail into an exception.
class ErrorTrap {
 public:
  /// `calls` must hold nothing that has a destructor.
  template <class Calls>
  void run(const Calls& calls) {
    if (setjmp(landing_) != 0) throw InvalidInput(message_.data());
    calls();
  }

  [[noreturn]] void fail(const char* what, const char* detail = "") {
    std::snprintf(message_.data(), message_.size(), "%s%s", what, detail);
    std::longjmp(landing_, 1);
  }

 private:
  std::jmp_buf landing_{};
  std::array<char, 320> message_{};
};

/// The orientation, 1 to 8, in EXIF data that starts at its TIFF header or at the "Exif" mark before it.
/// Data that is damaged or names none gives 1, which is upright: viewers ignore it too.
int exif_orientation(std::string_view exif);

/// The contents of a pHYs chunk for so many pixels to a unit of `meters`. Empty if PNG cannot hold that.
std::string resolution_chunk(double across, double down, double meters);

/// The same for the resolution in EXIF data. Empty if it gives none.
std::string exif_resolution(std::string_view exif);

/// Mirrors and turns a stored picture as `orientation` asks. The limit covers both copies.
Image turn_upright(Image image, int orientation, int64_t memory_limit);

}  // namespace nearkit::io
