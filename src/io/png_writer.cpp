#include "io/png_writer.h"

#include <png.h>

#include <string>

#include "nearkit/error.h"

namespace nearkit::io {

void write_grey_png(Sink& sink, const Matrix<uint8_t>& pixels) {
  // libpng sizes this buffer in 32 bits, and refuses sides above its default limit.
  constexpr int64_t max_side = 1'000'000;
  constexpr int64_t max_pixels = int64_t{1} << 31;
  if (pixels.rows < 1 || pixels.cols < 1 || pixels.rows > max_side || pixels.cols > max_side ||
      pixels.rows * pixels.cols > max_pixels) {
    throw InvalidInput("cannot write a PNG of " + std::to_string(pixels.cols) + " x " + std::to_string(pixels.rows) +
                       " pixels");
  }
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(pixels.cols);
  image.height = static_cast<png_uint_32>(pixels.rows);
  image.format = PNG_FORMAT_GRAY;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string encoded(size, '\0');
  if (png_image_write_to_memory(&image, encoded.data(), &size, 0, pixels.values.data(), 0, nullptr) == 0) {
    throw Error(std::string("cannot encode the PNG: ") + image.message);
  }
  sink.write({encoded.data(), size});
}

}  // namespace nearkit::io
