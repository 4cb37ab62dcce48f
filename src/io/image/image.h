// Pictures in memory, and as PNG and JPEG files.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/bytes.h"
#include "files/sink.h"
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
  int64_t channel_bytes = 1;            ///< Or 2 under Depth::stored, where two columns hold each channel as a uint16.
};

/// A picture of zeros. A size beyond max_image_pixels or `memory_limit` bytes is InvalidInput.
Image blank_image(int64_t width, int64_t height, int64_t channels, int64_t memory_limit = no_limit);

/// The low four bytes, the highest first, as PNG stores numbers.
inline std::string big_endian(uint64_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
          static_cast<char>(value)};
}

enum class ImageFormat { png, jpeg };

/// Tells by the first bytes. A PNG whose signature is slightly damaged counts, so that decoding can say so.
std::optional<ImageFormat> detect_image(std::string_view bytes);

/// What becomes of a PNG's channels of 16 bits.
enum class Depth { rounded_to_8_bits, stored };

/// The upright picture. CMYK becomes RGB. Anything damaged or unsupported is InvalidInput.
Image decode_image(std::string_view bytes, int64_t memory_limit = no_limit, Depth depth = Depth::rounded_to_8_bits);

/// A PNG file of 8-bit grey or RGB, with alpha if the picture has it.
std::string encode_png(const Image& image);

/// An indexed PNG file, at the smallest bit depth for a palette of at most 256 rows. Its columns are as an Image's.
/// Its colours are stored as RGB, so a profile for grey is left out.
std::string encode_indexed_png(const Matrix<uint8_t>& palette, const Matrix<int32_t>& indices,
                               const Appearance& appearance = {});

inline void write_png(Sink& sink, const Image& image) { sink.write(encode_png(image)); }

/// A JPEG file of quality 95 with colour at full resolution, and the picture's profile and resolution. A pixel that is
/// not opaque is InvalidInput, and so is a side above 65,500.
std::string encode_jpeg(const Image& image);

}  // namespace nearkit::io
