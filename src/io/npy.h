// NumPy's .npy: a magic string, a version, a little-endian length, a Python dictionary of that length, the values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "io/layout.h"

namespace nearkit::io {

/// Far above the few hundred bytes that an array of numbers needs.
inline constexpr size_t max_npy_header_bytes = size_t{1} << 17;

bool is_npy(std::string_view file);

Layout parse_npy_header(std::string_view file);

/// What precedes values in C order and native byte order.
std::string format_npy_header(ElementType type, std::span<const int64_t> shape);

}  // namespace nearkit::io
