#pragma once

#include "quantize/palette.h"

namespace nearkit::detail {

/// Replaces each pixel's position among the distinct colours by an entry of the palette, with error diffusion.
void dither(QuantizeJob& job, const ColorData& data, const Palette& palette, Matrix<int32_t>& pixels);

}  // namespace nearkit::detail
