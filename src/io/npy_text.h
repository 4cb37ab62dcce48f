// .npy files of NumPy's unicode type: each text is a fixed number of 32-bit code points, padded with zeros.
// In memory the texts are UTF-8.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/bytes.h"

namespace nearkit::io {

/// Values in C order. A single value has no axes.
template <class T>
struct Shaped {
  std::vector<int64_t> shape;
  std::vector<T> values;
};

bool is_npy_of_texts(std::string_view file);

/// Takes one axis at most, or one column.
Shaped<std::string> parse_npy_texts(std::string_view file, int64_t memory_limit = no_limit);

/// The bytes of each text in one array. A text that is not UTF-8, or that ends in a zero byte, which NumPy would drop,
/// is an error.
std::vector<std::string> npy_text_elements(std::span<const std::string> texts);

/// For an array that holds any of these elements.
std::string format_npy_text_header(std::span<const std::string> elements, std::span<const int64_t> shape);

/// The whole file.
std::string format_npy_texts(std::span<const std::string> texts, std::span<const int64_t> shape);

}  // namespace nearkit::io
