#pragma once

#include <cstdint>
#include <string>

#include "io/image/image.h"
#include "io/image/strips.h"
#include "io/sink.h"
#include "nearkit/matrix.h"

namespace nearkit::io {

/// A PNG file of 8-bit grey or RGB, with alpha if the picture has it. The bytes do not depend on `for_each`.
std::string encode_png(const Image& image, const ForEach& for_each = {});

/// An indexed PNG file, at the smallest bit depth for a palette of at most 256 rows. Its columns are as an Image's.
/// Its colours are stored as RGB, so a profile for grey is left out.
std::string encode_indexed_png(const Matrix<uint8_t>& palette, const Matrix<int32_t>& indices,
                               const Appearance& appearance = {}, const ForEach& for_each = {});

inline void write_png(Sink& sink, const Image& image) { sink.write(encode_png(image)); }

/// Writes a grey picture with a pixel for each element, the first row at the top.
inline void write_gray_png(Sink& sink, const Matrix<uint8_t>& pixels) {
  write_png(sink, {pixels.cols, pixels.rows, {pixels.rows * pixels.cols, 1, pixels.values}});
}

}  // namespace nearkit::io
