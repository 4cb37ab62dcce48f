// Reads a file of numbers as rows and columns.
#pragma once

#include <cstdint>
#include <string>

#include "io/bytes.h"
#include "nearkit/matrix.h"

namespace nearkit::io {

struct Array {
  Bytes storage;
  MatrixView view;  ///< Valid while any copy of `storage` lives.
};

/// Reads .npy or IDX, gzipped or not, telling them apart by content. "-" is standard input.
/// The first axis gives the rows, and the others are flattened into columns with the last varying fastest.
/// The file is mapped where its values can be used in place. Otherwise `memory_limit` bounds the bytes allocated.
/// Errors begin with input_name(path).
Array read_array(const std::string& path, int64_t memory_limit = no_limit);

/// What messages call an input.
std::string input_name(const std::string& path);

}  // namespace nearkit::io
