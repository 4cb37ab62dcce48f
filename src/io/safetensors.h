// safetensors: a little-endian uint64, a JSON object of that length with an entry for each tensor, then their bytes.
#pragma once

#include <string>
#include <string_view>

#include "io/layout.h"

namespace nearkit::io {

/// By its first bytes, or by its name, so that a damaged length is reported as that.
bool is_safetensors(std::string_view head, std::string_view path);

/// Where the JSON ends, from the first 8 bytes of a file of `size` bytes.
int64_t safetensors_header_bytes(std::string_view head, int64_t size);

/// The tensor called `name`. An empty name stands for the only one, and is set to its name. `head` reaches at least to
/// the end of the JSON.
Layout parse_safetensors_header(std::string_view head, int64_t size, std::string& name);

}  // namespace nearkit::io
