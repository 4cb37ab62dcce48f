// Writes numbers as .npy, or as CSV without a header line.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "io/npy.h"
#include "io/table/csv_writer.h"
#include "nearkit/matrix.h"

namespace nearkit::io {

enum class ArrayFormat { npy, csv };

template <class T>
std::string_view bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <class T>
void write_values(Sink& sink, ArrayFormat format, const std::vector<T>& values, std::span<const int64_t> shape) {
  if (format == ArrayFormat::npy) {
    sink.write(format_npy_header(element_type_of<T>(), shape));
    sink.write(bytes_of(values));
    return;
  }
  CsvWriter csv(sink, ',', shape.size() > 1 ? shape.back() : 1);
  for (const T value : values) csv.number(value);
}

template <class T>
void write_array(Sink& sink, ArrayFormat format, const Matrix<T>& matrix) {
  write_values(sink, format, matrix.values, std::array{matrix.rows, matrix.cols});
}

/// One axis in .npy, and one value on each line in CSV.
template <class T>
void write_array(Sink& sink, ArrayFormat format, const std::vector<T>& values) {
  write_values(sink, format, values, std::array{static_cast<int64_t>(values.size())});
}

}  // namespace nearkit::io
