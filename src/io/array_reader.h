// Reads a file of numbers as rows and columns.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/bytes.h"
#include "io/layout.h"

namespace nearkit::io {

struct Array {
  Bytes storage;
  MatrixView view;               ///< Valid while any copy of `storage` lives.
  std::vector<int64_t> shape{};  ///< The axes before flattening.
};

/// Takes over the buffer, which holds the rows without gaps.
inline Array dense_array(GrowingBuffer& buffer, ElementType type, int64_t rows, int64_t cols) {
  const Bytes storage = buffer.release();
  return {storage, dense_view(storage.view.data(), type, rows, cols), {rows, cols}};
}

/// Reads .npy or IDX, or by the name in `path` .fbin and its kin, gzipped or not.
/// The first axis gives the rows, and the others are flattened into columns with the last varying fastest.
/// The values are used in place where they can be. Otherwise `memory_limit` bounds the bytes allocated.
Array decode_array(Bytes bytes, int64_t memory_limit, std::string_view path = {});

/// The same for a tensor of a safetensors file. `name` is as for parse_safetensors_header.
Array decode_tensor(Bytes bytes, int64_t memory_limit, std::string& name);

/// Reads the numbers in a file of any format that open_source knows, without its warnings. "-" is standard input.
/// Errors begin with the file's name.
Array read_array(const std::string& path, int64_t memory_limit = no_limit);

/// What messages call an input.
std::string input_name(const std::string& path);

// .fvecs, .bvecs and .ivecs: each row is its length, as a little-endian int32, and then its values.

/// These files have no signature, so the extension tells, with or without ".gz".
std::optional<ElementType> vecs_type(std::string_view path);

int64_t vecs_length(const char* row);

/// Throws unless the file starts with a length above 0.
int64_t first_vecs_length(std::string_view file);

/// Throws unless the row claims the length of row 0.
void check_vecs_length(int64_t row, int64_t length, int64_t first_length);

/// The values stay in place, with the lengths between the rows.
Array decode_vecs(Bytes bytes, ElementType type);

}  // namespace nearkit::io
