// Reads a file of numbers as rows and columns.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/bytes.h"
#include "nearkit/matrix.h"

namespace nearkit::io {

struct Array {
  Bytes storage;
  MatrixView view;               ///< Valid while any copy of `storage` lives.
  std::vector<int64_t> shape{};  ///< The axes before flattening.
};

/// Reads .npy or IDX, gzipped or not.
/// The first axis gives the rows, and the others are flattened into columns with the last varying fastest.
/// The values are used in place where they can be. Otherwise `memory_limit` bounds the bytes allocated.
Array decode_array(Bytes bytes, int64_t memory_limit);

/// Reads the numbers in a file of any format that open_source knows, without its warnings. "-" is standard input.
/// Errors begin with the file's name.
Array read_array(const std::string& path, int64_t memory_limit = no_limit);

/// What messages call an input.
std::string input_name(const std::string& path);

}  // namespace nearkit::io
