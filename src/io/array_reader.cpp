#include "io/array_reader.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "files/naming.h"
#include "io/columns.h"
#include "io/gzip.h"
#include "io/npy.h"
#include "io/safetensors.h"
#include "io/source.h"
#include "io/table/text.h"

namespace nearkit::io {
namespace {

[[noreturn]] void throw_truncated(const Layout& layout, const std::string& holding) {
  reject("truncated: the header claims ", describe_shape(layout), " values, which take ", file_bytes(layout),
         " bytes in all, but ", holding);
}

void check_size(const Layout& layout, std::string_view file) {
  const int64_t claimed = file_bytes(layout);
  if (std::ssize(file) < claimed) throw_truncated(layout, "the file has " + std::to_string(file.size()));
  if (std::ssize(file) > claimed) {
    reject("the file goes on after the ", describe_shape(layout), " values that its header declares");
  }
}

Bytes unpack(std::string_view packed, int64_t memory_limit, std::string_view path) {
  const Layout layout = parse_header(gunzip(packed, max_npy_header_bytes, no_limit).view, path);
  const int64_t claimed = file_bytes(layout);
  if (claimed / max_gzip_ratio > std::ssize(packed)) {
    throw_truncated(layout, std::to_string(packed.size()) + " bytes of gzip cannot hold that many");
  }
  // Asking for one byte more makes zlib reach the checksum, or shows that the stream goes on.
  return gunzip(packed, static_cast<size_t>(claimed) + 1, memory_limit);
}

/// Whether the columns are stored in another order than the flattened one, which no stride can express.
bool has_permuted_columns(const Layout& layout) {
  return layout.column_major &&
         std::count_if(layout.shape.begin() + 1, layout.shape.end(), [](int64_t extent) { return extent > 1; }) > 1;
}

/// Where a column-major file keeps a flattened column: the same digits, in the opposite order of significance.
int64_t stored_column(const std::vector<int64_t>& shape, int64_t column) {
  int64_t stored = 0;
  for (size_t axis = shape.size() - 1; axis > 0; --axis) {
    stored = stored * shape[axis] + column % shape[axis];
    column /= shape[axis];
  }
  return stored;
}

/// Copies the values into native byte order and flattened column order.
Bytes rearrange(const Layout& layout, std::string_view values, int64_t memory_limit) {
  const int64_t size = element_size(layout.type);
  GrowingBuffer buffer(memory_limit);
  char* copy = buffer.extend(values.size());
  if (has_permuted_columns(layout)) {
    const int64_t column_bytes = layout.shape[0] * size;
    for (int64_t column = 0; column * column_bytes < std::ssize(values); ++column) {
      std::copy_n(values.data() + stored_column(layout.shape, column) * column_bytes, column_bytes,
                  copy + column * column_bytes);
    }
  } else {
    std::copy(values.begin(), values.end(), copy);
  }
  if (layout.byte_order != std::endian::native) swap_byte_order(layout.type, copy, values.size());
  return buffer.release();
}

Array values_of(Bytes bytes, const Layout& layout, int64_t memory_limit) {
  bytes.view = bytes.view.substr(layout.header_bytes, file_bytes(layout) - layout.header_bytes);

  const int64_t size = element_size(layout.type);
  if ((size > 1 && layout.byte_order != std::endian::native) || has_permuted_columns(layout)) {
    bytes = rearrange(layout, bytes.view, memory_limit - bytes.allocated);
  }
  const int64_t rows = layout.shape[0], cols = flat_columns(layout);
  const MatrixView view(bytes.view.data(), layout.type, rows, cols, layout.column_major ? size : cols * size,
                        layout.column_major ? rows * size : size);
  return {std::move(bytes), view, layout.shape};
}

}  // namespace

Array decode_array(Bytes bytes, int64_t memory_limit, std::string_view path) {
  // A number of rows can begin as gzip's signature does.
  if (is_gzip(bytes.view) && (!bin_type(path) || has_extension(path, ".gz"))) {
    bytes = unpack(bytes.view, memory_limit - bytes.allocated, path);
  }
  const Layout layout = parse_header(bytes.view, path);
  check_size(layout, bytes.view);
  return values_of(std::move(bytes), layout, memory_limit);
}

Array decode_tensor(Bytes bytes, int64_t memory_limit, std::string& name) {
  const Layout layout = parse_safetensors_header(bytes.view, std::ssize(bytes.view), name);
  return values_of(std::move(bytes), layout, memory_limit);
}

Array read_array(const std::string& path, int64_t memory_limit) {
  InputPath input = split_input_path(path);
  return naming_errors(input_name(input.file), [&] {
    const auto source = open_source(load_file(input.file, memory_limit), input, {}, memory_limit);
    const Columns columns = input.part.empty() ? source->default_columns({}) : columns_listed(*source, input.part);
    Array array = source->numbers(columns, Gaps::refuse, memory_limit - source->allocated());
    array.storage.allocated += source->allocated();
    return array;
  });
}

std::string input_name(const std::string& path) { return path == "-" ? "standard input" : path; }

std::optional<ElementType> vecs_type(std::string_view path) {
  if (has_extension(path, ".gz")) path.remove_suffix(3);
  if (has_extension(path, ".fvecs")) return ElementType::float32;
  if (has_extension(path, ".bvecs")) return ElementType::uint8;
  if (has_extension(path, ".ivecs")) return ElementType::int32;
  return {};
}

int64_t vecs_length(const char* row) { return static_cast<int32_t>(unsigned_from({row, 4}, std::endian::little)); }

int64_t first_vecs_length(std::string_view file) {
  if (file.size() < sizeof(int32_t)) reject("truncated: the file ends inside the length of row 0");
  const int64_t length = vecs_length(&file.front());
  if (length < 1) reject("damaged: row 0 claims ", length, " values");
  return length;
}

void check_vecs_length(int64_t row, int64_t length, int64_t first_length) {
  if (length == first_length) return;
  reject("row ", row, " claims ", length, " values, but row 0 has ", first_length);
}

Array decode_vecs(Bytes bytes, ElementType type) {
  static_assert(std::endian::native == std::endian::little);
  constexpr int64_t length_bytes = sizeof(int32_t);
  const std::string_view file = bytes.view;
  const int64_t cols = first_vecs_length(file);
  const int64_t stride = length_bytes + cols * element_size(type);
  const int64_t rows = std::ssize(file) / stride;
  for (int64_t row = 1; row * stride + length_bytes <= std::ssize(file); ++row) {
    check_vecs_length(row, vecs_length(file.data() + row * stride), cols);
  }
  if (rows * stride != std::ssize(file)) {
    reject("truncated: the file ends inside row ", rows, ", which claims ", cols, " values");
  }
  const MatrixView view(file.data() + length_bytes, type, rows, cols, stride, element_size(type));
  return {std::move(bytes), view, {rows, cols}};
}

}  // namespace nearkit::io
