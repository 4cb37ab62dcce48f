#include "io/vecs.h"

#include <bit>
#include <cstring>

#include "io/table/text.h"
#include "nearkit/error.h"

namespace nearkit::io {

std::optional<ElementType> vecs_type(std::string_view path) {
  const auto remove = [&](std::string_view end) {
    if (path.size() < end.size() || !same_word(path.substr(path.size() - end.size()), end)) return false;
    path.remove_suffix(end.size());
    return true;
  };
  remove(".gz");
  if (remove(".fvecs")) return ElementType::float32;
  if (remove(".bvecs")) return ElementType::uint8;
  if (remove(".ivecs")) return ElementType::int32;
  return {};
}

void check_vecs_length(int64_t row, int64_t length, int64_t first_length) {
  if (length == first_length) return;
  throw InvalidInput("row " + std::to_string(row) + " claims " + std::to_string(length) + " values, but row 0 has " +
                     std::to_string(first_length));
}

Array decode_vecs(Bytes bytes, ElementType type) {
  static_assert(std::endian::native == std::endian::little);
  constexpr int64_t length_bytes = sizeof(int32_t);
  const std::string_view file = bytes.view;
  const auto length_at = [&](int64_t at) {
    int32_t length = 0;
    std::memcpy(&length, file.data() + at, sizeof length);
    return int64_t{length};
  };
  if (std::ssize(file) < length_bytes) throw InvalidInput("truncated: the file ends inside the length of row 0");
  const int64_t cols = length_at(0);
  if (cols < 1) throw InvalidInput("damaged: row 0 claims " + std::to_string(cols) + " values");
  const int64_t stride = length_bytes + cols * element_size(type);
  const int64_t rows = std::ssize(file) / stride;
  for (int64_t row = 1; row * stride + length_bytes <= std::ssize(file); ++row) {
    check_vecs_length(row, length_at(row * stride), cols);
  }
  if (rows * stride != std::ssize(file)) {
    throw InvalidInput("truncated: the file ends inside row " + std::to_string(rows) + ", which claims " +
                       std::to_string(cols) + " values");
  }
  const MatrixView view(file.data() + length_bytes, type, rows, cols, stride, element_size(type));
  return {std::move(bytes), view, {rows, cols}};
}

}  // namespace nearkit::io
