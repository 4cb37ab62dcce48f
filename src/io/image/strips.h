// Compresses a zlib stream in strips, which threads can share.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace nearkit::io {

/// Runs task(0) to task(count - 1), in any order and on any threads. An empty one stands for a plain loop.
using ForEach = std::function<void(int64_t count, const std::function<void(int64_t)>& task)>;

/// A whole zlib stream. Levels go from 1 to 12.
std::string zlib_compress(std::string_view bytes, int level);

/// Pieces that, one after another, are a zlib stream of strip(0) to strip(count - 1). With more than one strip, each
/// must be under 2 GB.
std::vector<std::string> zlib_compress_strips(int64_t count, const std::function<std::string(int64_t)>& strip,
                                              int level, const ForEach& for_each);

/// The low four bytes, the highest first.
inline std::string big_endian(uint64_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
          static_cast<char>(value)};
}

}  // namespace nearkit::io
