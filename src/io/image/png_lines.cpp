// The lines of the commonest kind of PNG, without libpng, which saves 15% to 30% of a whole run of quantize. Anything
// damaged or unusual is handed back to libpng.
#include <libdeflate.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>

#include "io/image/decoders.h"

namespace nearkit::io {
namespace {

uint64_t number_at(std::string_view bytes, size_t at) { return unsigned_from(bytes.substr(at, 4), std::endian::big); }

/// The contents of the IDAT chunks, or nothing unless all is sound and only text or a time follows them.
std::string joined_idat(std::string_view chunks) {
  constexpr size_t frame = 12;  // The length, the name and the checksum.
  std::string joined;
  joined.reserve(chunks.size());
  for (bool past = false; chunks.size() >= frame;) {
    const size_t size = number_at(chunks, 0);
    if (size > chunks.size() - frame || libdeflate_crc32(0, &chunks[4], size + 4) != number_at(chunks, size + 8)) break;
    const std::string_view name = chunks.substr(4, 4);
    if (name == "IEND") return joined;
    if (name == "IDAT" && !past) {
      joined += chunks.substr(8, size);
    } else if (name == "tEXt" || name == "zTXt" || name == "iTXt" || name == "tIME") {
      past = true;
    } else {
      break;
    }
    chunks.remove_prefix(frame + size);
  }
  return {};
}

/// A pixel's channels side by side, as each pixel waits for the one before.
using Pixel = int16_t __attribute__((vector_size(16)));
using PixelBytes = uint8_t __attribute__((vector_size(8)));

/// The Paeth predictor, rearranged so that little waits for `left`.
Pixel paeth(Pixel left, Pixel up, Pixel corner) {
  const Pixel pivot = corner + corner + corner - up - left, low = left < up ? left : up, high = left < up ? up : left;
  return pivot > low ? (high > pivot ? corner : low) : high;
}

template <size_t Bytes>
Pixel load(const uint8_t* from) {
  uint64_t bytes = 0;
  std::memcpy(&bytes, from, Bytes);
  return __builtin_convertvector(std::bit_cast<PixelBytes>(bytes), Pixel);
}

/// `out` lies before `in`, by one byte or more.
template <size_t Channels, class Predict>
void undo_filter(const uint8_t* in, const uint8_t* above, uint8_t* out, size_t size, Predict predict) {
  Pixel left{}, corner{};
  const auto undo = [&]<size_t Bytes>(size_t at) {
    const Pixel up = load<Bytes>(above + at);
    left = (load<Bytes>(in + at) + predict(left, up, corner)) & 255;
    corner = up;
    const PixelBytes bytes = __builtin_convertvector(left, PixelBytes);
    std::memcpy(out + at, &bytes, Bytes);
  };
  // Four bytes move faster than three, and the next pixel overwrites the fourth.
  for (size_t at = 0; at + Channels < size; at += Channels) undo.template operator()<std::bit_ceil(Channels)>(at);
  undo.template operator()<Channels>(size - Channels);
}

/// Closes up the lines, each of which starts with the number of its filter.
template <size_t Channels>
bool undo_filters(uint8_t* data, size_t size, size_t height) {
  const std::vector<uint8_t> zeros(size);
  for (size_t y = 0; y < height; ++y) {
    uint8_t* const out = data + y * size;
    const uint8_t *const in = out + y + 1, *const above = y > 0 ? out - size : zeros.data();
    switch (in[-1]) {
      case 0:
        std::memmove(out, in, size);
        break;
      case 1:
        undo_filter<Channels>(in, above, out, size, [](Pixel left, Pixel, Pixel) { return left; });
        break;
      case 2:
        std::memmove(out, in, size);
        for (size_t at = 0; at < size; ++at) out[at] += above[at];
        break;
      case 3:
        undo_filter<Channels>(in, above, out, size, [](Pixel left, Pixel up, Pixel) { return (left + up) >> 1; });
        break;
      case 4:
        undo_filter<Channels>(in, above, out, size,
                              [](Pixel left, Pixel up, Pixel corner) { return paeth(left, up, corner); });
        break;
      default:
        return false;
    }
  }
  return true;
}

}  // namespace

bool decode_plain_png_lines(std::string_view chunks, Image& image) {
  const std::string stream = joined_idat(chunks);
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (stream.empty() || !inflater) return false;
  std::vector<uint8_t>& values = image.pixels.values;
  const auto height = static_cast<size_t>(image.height), size = values.size() / height;
  values.resize((size + 1) * height);
  constexpr std::array undo{undo_filters<1>, undo_filters<2>, undo_filters<3>, undo_filters<4>};
  const bool sound = libdeflate_zlib_decompress(inflater.get(), stream.data(), stream.size(), values.data(),
                                                values.size(), nullptr) == LIBDEFLATE_SUCCESS &&
                     undo.at(static_cast<size_t>(image.pixels.cols - 1))(values.data(), size, height);
  values.resize(size * height);
  return sound;
}

}  // namespace nearkit::io
