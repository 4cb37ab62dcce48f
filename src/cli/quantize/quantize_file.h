// Quantizes one picture, from its file to the bytes of the new one and of its palette.
#pragma once

#include <string>

#include "io/image/image.h"
#include "nearkit/quantize.h"

namespace nearkit::cli {

struct QuantizeSettings {
  int32_t k = 0;
  Matrix<uint8_t> palette;  ///< In place of k.
  QuantizeOptions options;
  io::ImageFormat format = io::ImageFormat::png;
  bool quiet = false;
};

struct QuantizedFile {
  QuantizeResult result;  ///< With the warnings of reading and writing too. For a JPEG, the PSNR is that of the file.
  io::Appearance appearance;
  std::string bytes;
  int64_t input_bytes = 0;
  double seconds = 0;  ///< Without decoding and encoding.
};

/// Errors and warnings begin with the input's name.
QuantizedFile quantize_file(const std::string& path, const QuantizeSettings& settings);

enum class PaletteFormat { csv, json, png };

/// CSV and JSON list the colours by index. The PNG has a bar of their shares over a square for each, largest first.
void write_palette(io::Sink& sink, PaletteFormat format, const QuantizedFile& file);

/// Reads what write_palette writes, the colours of any picture, a list of hex codes, or a table or an array whose
/// columns are channels. Errors begin with the file's name.
Matrix<uint8_t> read_palette(const std::string& path, int64_t memory_limit);

/// A picture that shows row indices(y, x) of the palette at each pixel.
io::Image paint(const Matrix<uint8_t>& palette, const Matrix<int32_t>& indices, const io::Appearance& appearance,
                int64_t memory_limit = io::no_limit);

}  // namespace nearkit::cli
