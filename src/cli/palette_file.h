// The colours of a quantized picture and their shares, as a file.
#pragma once

#include <string>

#include "io/image/image.h"
#include "nearkit/quantize.h"

namespace nearkit::cli {

enum class PaletteFormat { csv, json, png };

/// CSV and JSON list the colours by index. The PNG has a bar of their shares over a square for each, largest first.
std::string palette_file(const QuantizeResult& result, PaletteFormat format, const io::Appearance& appearance);

/// A picture that shows row indices(y, x) of the palette at each pixel.
io::Image paint(const Matrix<uint8_t>& palette, const Matrix<int32_t>& indices, const io::Appearance& appearance,
                int64_t memory_limit = io::no_limit);

}  // namespace nearkit::cli
