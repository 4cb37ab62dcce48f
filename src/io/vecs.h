// .fvecs, .bvecs and .ivecs: each row is its length, as a little-endian int32, and then its values.
#pragma once

#include <optional>
#include <string_view>

#include "io/array_reader.h"

namespace nearkit::io {

/// These files have no signature, so the extension tells, with or without ".gz".
std::optional<ElementType> vecs_type(std::string_view path);

/// Throws unless the row claims the length of row 0.
void check_vecs_length(int64_t row, int64_t length, int64_t first_length);

/// The values stay in place, with the lengths between the rows.
Array decode_vecs(Bytes bytes, ElementType type);

}  // namespace nearkit::io
