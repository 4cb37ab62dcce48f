// IDX, the format of MNIST: two zero bytes, a type code, the number of axes, then big-endian extents and values.
#pragma once

#include <string_view>

#include "io/layout.h"

namespace nearkit::io {

bool is_idx(std::string_view file);

Layout parse_idx_header(std::string_view file);

}  // namespace nearkit::io
