#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "io/image/decoders.h"

namespace nearkit::io {
namespace {

/// Fills `upright`, whose pixel (x, y) is pixel x * across + y * down from `corner`. Tiles keep a turn in the cache.
template <int64_t PixelBytes>
void copy_pixels(const uint8_t* corner, int64_t across, int64_t down, Image& upright) {
  constexpr int64_t tile = 64;
  const int64_t width = upright.width;
  uint8_t* const out = upright.pixels.values.data();
  for (int64_t top = 0; top < upright.height; top += tile) {
    const int64_t bottom = std::min(top + tile, upright.height);
    for (int64_t left = 0; left < width; left += tile) {
      for (int64_t y = top; y < bottom; ++y) {
        for (int64_t x = left; x < std::min(left + tile, width); ++x) {
          std::memcpy(out + (y * width + x) * PixelBytes, corner + (x * across + y * down) * PixelBytes, PixelBytes);
        }
      }
    }
  }
}

}  // namespace

Image turn_upright(Image image, int orientation, int64_t memory_limit) {
  if (orientation == 1) return image;
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const int64_t channels = image.pixels.cols;
  check_image_size(image.width, image.height, 2 * channels, memory_limit);
  const Matrix<uint8_t> stored = std::exchange(image.pixels, blank_image(image.width, image.height, channels).pixels);
  const int64_t corner = (from_right ? image.width - 1 : 0) + (from_bottom ? (image.height - 1) * image.width : 0);
  int64_t across = from_right ? -1 : 1;
  int64_t down = from_bottom ? -image.width : image.width;
  if (transposed) {
    std::swap(across, down);
    std::swap(image.width, image.height);
  }
  constexpr std::array copiers{copy_pixels<1>, copy_pixels<2>, copy_pixels<3>,
                               copy_pixels<4>, copy_pixels<6>, copy_pixels<8>};
  const auto copy = copiers.at(static_cast<size_t>(channels > 4 ? channels / 2 + 1 : channels - 1));
  copy(&stored(corner, 0), across, down, image);

  // pHYs holds the resolution across and then down, in 4 bytes each.
  auto& chunks = image.appearance.png_chunks;
  if (const auto size = chunks.find("pHYs"); transposed && size != chunks.end() && size->second.size() >= 8) {
    std::rotate(size->second.begin(), size->second.begin() + 4, size->second.begin() + 8);
  }
  return image;
}

}  // namespace nearkit::io
