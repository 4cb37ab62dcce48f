// NumPy's .npy: a magic string, a version, a little-endian length, a Python dictionary of that length, the values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "files/bytes.h"
#include "io/layout.h"

namespace nearkit::io {

/// Far above the few hundred bytes that an array of numbers needs.
inline constexpr size_t max_npy_header_bytes = size_t{1} << 17;

bool is_npy(std::string_view file);

struct NpyHeader {
  Layout layout;           ///< Without its type.
  std::string_view descr;  ///< Such as "<f4" or "<U12".
  std::string_view code;   ///< The same without its byte order.
};
NpyHeader parse_any_npy_header(std::string_view file);

/// For an array of numbers.
Layout parse_npy_header(std::string_view file);

/// What precedes values in C order and native byte order.
std::string format_npy_header(ElementType type, std::span<const int64_t> shape);
std::string format_npy_header(const std::string& descr, std::span<const int64_t> shape);

/// Values in C order. A single value has no axes.
template <class T>
struct Shaped {
  std::vector<int64_t> shape;
  std::vector<T> values;
};

/// NumPy's unicode type gives each text a fixed number of 32-bit code points, padded with zeros. In memory the texts
/// are UTF-8.
bool is_npy_of_texts(std::string_view file);

/// Takes one axis at most, or one column.
Shaped<std::string> parse_npy_texts(std::string_view file, int64_t memory_limit = no_limit);

/// Refuses an array of `count` of these texts if one has over 1,000 characters, and padding all to its length takes
/// over 64 MiB.
void check_npy_texts(std::span<const std::string> texts, int64_t count);

/// The bytes of each text in one array. A text that is not UTF-8, or that ends in a zero byte, which NumPy would drop,
/// is an error.
std::vector<std::string> npy_text_elements(std::span<const std::string> texts);

/// For an array that holds any of these elements.
std::string format_npy_text_header(std::span<const std::string> elements, std::span<const int64_t> shape);

/// The whole file.
std::string format_npy_texts(std::span<const std::string> texts, std::span<const int64_t> shape);

}  // namespace nearkit::io
