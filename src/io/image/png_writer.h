#pragma once

#include <cstdint>
#include <string>

#include "io/image/image.h"
#include "io/sink.h"
#include "nearkit/matrix.h"

namespace nearkit::io {

/// A PNG file of 8-bit grey or RGB, with alpha if the picture has it.
std::string encode_png(const Image& image);

inline void write_png(Sink& sink, const Image& image) { sink.write(encode_png(image)); }

/// Writes a grey picture with a pixel for each element, the first row at the top.
inline void write_grey_png(Sink& sink, const Matrix<uint8_t>& pixels) {
  write_png(sink, {pixels.cols, pixels.rows, {pixels.rows * pixels.cols, 1, pixels.values}});
}

}  // namespace nearkit::io
