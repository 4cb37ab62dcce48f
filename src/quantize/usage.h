// How a palette serves an image: the pixels of each entry, and the error in RGB.
#pragma once

#include "quantize/palette.h"

namespace nearkit::detail {

struct Usage {
  std::vector<int64_t> counts;
  double squared_error = 0;
};

/// Where each distinct colour has one entry.
Usage usage_by_color(QuantizeJob& job, const DistinctColors& distinct, const Palette& palette);

/// After dithering.
Usage usage_by_pixel(QuantizeJob& job, const ImageView& image, bool all_opaque, const std::vector<Color>& entries,
                     std::span<const int32_t> indices);

}  // namespace nearkit::detail
