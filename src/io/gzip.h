#pragma once

#include "files/bytes.h"

namespace nearkit::io {

/// Deflate spends at least 2 bits on a run of 258 bytes.
inline constexpr int64_t max_gzip_ratio = 1032;

bool is_gzip(std::string_view file);

/// Unpacks every member of the file, but stops after `most` bytes. A damaged or truncated stream is an error.
Bytes gunzip(std::string_view file, size_t most, int64_t memory_limit);

}  // namespace nearkit::io
