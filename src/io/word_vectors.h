// The text of word2vec and fastText: a line with the numbers of rows and columns, then on each line a word and its
// values, with spaces between. Nothing is quoted, and a word may hold any other bytes.
#pragma once

#include <string_view>

#include "io/array_reader.h"

namespace nearkit::io {

/// By its first two lines. With under three columns a table can begin so too, and the name must end in .vec.
bool is_word_vectors(std::string_view file, std::string_view path);

/// The values as float64, without the words. Row 0 is on line 2.
Array decode_word_vectors(std::string_view file, int64_t memory_limit);

}  // namespace nearkit::io
