#pragma once

#include <string_view>

#include "io/image/image.h"

namespace nearkit::io {

/// The orientation, 1 to 8, in EXIF data that starts at its TIFF header or at the "Exif" mark before it.
/// Data that is damaged or names none gives 1, which is upright: viewers ignore it too.
int exif_orientation(std::string_view exif);

/// Mirrors and turns a stored picture as `orientation` asks. The limit covers both copies.
Image turn_upright(Image stored, int orientation, int64_t memory_limit = no_limit);

}  // namespace nearkit::io
