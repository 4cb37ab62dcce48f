#pragma once

#include <cstdint>

#include "io/sink.h"
#include "nearkit/matrix.h"

namespace nearkit::io {

/// Writes an 8-bit grey picture with a pixel for each element, the first row at the top.
void write_grey_png(Sink& sink, const Matrix<uint8_t>& pixels);

}  // namespace nearkit::io
