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

Image turn_upright(Image stored, int orientation, int64_t memory_limit) {
  if (orientation == 1) return stored;
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const int64_t channels = stored.pixels.cols;
  check_image_size(stored.width, stored.height, 2 * channels, memory_limit);
  Image upright = transposed ? blank_image(stored.height, stored.width, channels)
                             : blank_image(stored.width, stored.height, channels);
  int64_t across = from_right ? -1 : 1;
  int64_t down = from_bottom ? -stored.width : stored.width;
  if (transposed) std::swap(across, down);
  const int64_t corner = (from_right ? stored.width - 1 : 0) + (from_bottom ? (stored.height - 1) * stored.width : 0);
  constexpr std::array copiers{copy_pixels<1>, copy_pixels<2>, copy_pixels<3>,
                               copy_pixels<4>, copy_pixels<6>, copy_pixels<8>};
  copiers.at(static_cast<size_t>(channels > 4 ? channels / 2 + 1 : channels - 1))(&stored.pixels(corner, 0), across,
                                                                                  down, upright);

  upright.channel_bytes = stored.channel_bytes;
  upright.appearance = std::move(stored.appearance);
  upright.warnings = std::move(stored.warnings);
  // pHYs holds the resolution across and then down, in 4 bytes each.
  auto& chunks = upright.appearance.png_chunks;
  if (const auto size = chunks.find("pHYs"); transposed && size != chunks.end() && size->second.size() >= 8) {
    std::rotate(size->second.begin(), size->second.begin() + 4, size->second.begin() + 8);
  }
  return upright;
}

}  // namespace nearkit::io
