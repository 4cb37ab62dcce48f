// Writes numbers as .npy, or as CSV without a header line.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "io/npy.h"
#include "io/sink.h"
#include "nearkit/matrix.h"

namespace nearkit::io {

enum class ArrayFormat { npy, csv };

/// The format that the extension picks, in either case. A stream without a known extension takes CSV.
/// Anything else is InvalidInput.
ArrayFormat array_format(const std::string& path);

namespace detail {

template <class T>
void write_values(Sink& sink, ArrayFormat format, const std::vector<T>& values, std::span<const int64_t> shape) {
  if (format == ArrayFormat::npy) {
    sink.write(format_npy_header(element_type_of<T>(), shape));
    sink.write({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
    return;
  }
  const int64_t cols = shape.size() > 1 ? shape[1] : 1;
  int64_t column = 0;
  std::array<char, 32> text{};  // The longest double takes 24 characters.
  for (const T value : values) {
    // to_chars gives the shortest text that reads back as the same value, whatever the locale.
    char* end = std::to_chars(text.data(), text.data() + text.size() - 1, value).ptr;
    if (++column == cols) column = 0;
    *end++ = column == 0 ? '\n' : ',';
    sink.write({text.data(), end});
  }
}

}  // namespace detail

template <class T>
void write_array(Sink& sink, ArrayFormat format, const Matrix<T>& matrix) {
  detail::write_values(sink, format, matrix.values, std::array{matrix.rows, matrix.cols});
}

/// One axis in .npy, and one value on each line in CSV.
template <class T>
void write_array(Sink& sink, ArrayFormat format, const std::vector<T>& values) {
  detail::write_values(sink, format, values, std::array{static_cast<int64_t>(values.size())});
}

}  // namespace nearkit::io
