// Pictures in memory, and decoding them from PNG and JPEG.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/bytes.h"
#include "nearkit/matrix.h"

namespace nearkit::io {

/// A header that claims more is refused before anything is allocated.
inline constexpr int64_t max_image_pixels = 1'000'000'000;

/// What a viewer needs, beside the pixels, to show a picture as it was meant.
struct Appearance {
  std::string icc_profile{};  ///< For grey in a grey picture, and for RGB in any other. Empty if there is none.
  std::map<std::string, std::string> png_chunks{};  ///< The contents of gAMA, cHRM, sRGB, cICP and pHYs, by name.
};

/// Whether an ICC profile describes `space`, which is "RGB " or "GRAY".
inline bool profile_describes(std::string_view profile, std::string_view space) {
  return profile.size() >= 128 && profile.substr(16, 4) == space;
}

struct Image {
  int64_t width = 0;
  int64_t height = 0;
  /// A row for each pixel, from the top left. The columns are grey; grey and alpha; RGB; or RGB and alpha.
  /// Colours are not multiplied by alpha.
  Matrix<uint8_t> pixels{};
  Appearance appearance{};
  std::vector<std::string> warnings{};  ///< From decoding.
};

/// A picture of zeros. A size beyond max_image_pixels or `memory_limit` bytes is InvalidInput.
Image blank_image(int64_t width, int64_t height, int64_t channels, int64_t memory_limit = no_limit);

enum class ImageFormat { png, jpeg };

/// Tells by the first bytes. A PNG whose signature is slightly damaged counts, so that decoding can say so.
std::optional<ImageFormat> detect_image(std::string_view bytes);

/// The upright picture, at 8 bits a channel. CMYK becomes RGB. Anything damaged or unsupported is InvalidInput.
Image decode_image(std::string_view bytes, int64_t memory_limit = no_limit);

}  // namespace nearkit::io
