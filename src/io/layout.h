// What a binary file's header says, in a form that is the same for every format.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nearkit/matrix.h"

namespace nearkit::io {

struct Layout {
  ElementType type = ElementType::uint8;
  std::vector<int64_t> shape{};
  std::endian byte_order = std::endian::native;
  bool column_major = false;  ///< The first axis varies fastest, as in Fortran.
  int64_t header_bytes = 0;   ///< Where the values start.
};

/// Rows that follow each other without gaps.
inline MatrixView dense_view(const void* data, ElementType type, int64_t rows, int64_t cols) {
  return {data, type, rows, cols, cols * element_size(type), element_size(type)};
}

/// Reverses the bytes of each value.
void swap_byte_order(ElementType type, char* values, size_t bytes);

/// The shape as "2 x 3".
std::string describe_shape(const Layout& layout);

/// The size of header and values together. A shape with no axes, or too large to count in 62 bits, is an error.
int64_t file_bytes(const Layout& layout);

/// The values in a row. The shape must have passed file_bytes.
int64_t flat_columns(const Layout& layout);

/// .fbin, .u8bin and .i8bin hold the numbers of rows and columns, as little-endian uint32, and then the values.
/// They have no signature, so the extension tells, with or without ".gz".
std::optional<ElementType> bin_type(std::string_view path);

/// Whether it starts as a .npy or an IDX file does.
bool is_array(std::string_view file);
/// Of those, or of what bin_type finds in `path`.
Layout parse_header(std::string_view file, std::string_view path = {});

}  // namespace nearkit::io
