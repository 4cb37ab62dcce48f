#pragma once

#include <string>

#include "io/image/image.h"

namespace nearkit::io {

/// A JPEG file of quality 95 with colour at full resolution, and the picture's profile. A pixel that is not opaque is
/// InvalidInput, and so is a side above 65,500.
std::string encode_jpeg(const Image& image);

}  // namespace nearkit::io
