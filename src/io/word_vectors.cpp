#include "io/word_vectors.h"

#include <algorithm>
#include <cstring>

#include "files/naming.h"
#include "io/table/numbers.h"
#include "io/table/text.h"

namespace nearkit::io {
namespace {

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

/// Removes what precedes the next blank, and the blanks after it.
std::string_view take_field(std::string_view& line) {
  const std::string_view field(line.begin(), std::ranges::find_if(line, is_blank));
  line = {std::find_if_not(field.end(), line.end(), is_blank), line.end()};
  return field;
}

struct Counts {
  int64_t rows = 0, cols = 0;
};

/// Removes the first line. Zeros unless it is two counts.
Counts take_counts(std::string_view& file) {
  if (file.starts_with(byte_order_mark)) file.remove_prefix(byte_order_mark.size());
  std::string_view line = take_line(file);
  Counts counts;
  const bool valid = read_number(take_field(line), counts.rows) && read_number(take_field(line), counts.cols);
  return valid && line.empty() && counts.rows > 0 && counts.cols > 0 ? counts : Counts{};
}

void read_line(std::string_view line, int64_t number, int64_t cols, char* out) {
  const std::string_view word = take_field(line);
  int64_t count = 0;
  for (; !line.empty(); ++count) {
    const std::string_view field = take_field(line);
    double value = 0;
    if (!read_number(field, value)) reject("line ", number, ", column ", count, " is ", quote(field), ", not a number");
    if (count < cols) std::memcpy(out + count * sizeof value, &value, sizeof value);
  }
  if (count == cols) return;
  reject("line ", number, " has ", counted(count, "value"), " after the word ", quote(word), ", but line 1 claims ",
         cols);
}

}  // namespace

bool is_word_vectors(std::string_view file, std::string_view path) {
  const int64_t cols = take_counts(file).cols;
  if (cols == 0) return false;
  std::string_view line = take_line(file);
  const bool has_word = !is_number(take_field(line));
  int64_t values = 0;
  while (!line.empty() && is_number(take_field(line))) ++values;
  if (has_extension(path, ".vec") || has_extension(path, ".vec.gz")) return has_word || values == cols;
  return cols > 2 && values == cols;
}

Array decode_word_vectors(std::string_view file, int64_t memory_limit) {
  const auto [rows, cols] = take_counts(file);
  // A value takes at least a blank and a digit.
  if (rows == 0 || cols > std::ssize(file) / 2 / rows) {
    reject("truncated: line 1 claims ", rows, " x ", cols, " values, but only ", file.size(), " bytes follow");
  }
  constexpr int64_t size = sizeof(double);
  GrowingBuffer buffer(memory_limit);
  char* values = buffer.extend(rows * cols * size);
  for (int64_t row = 0; row < rows; ++row) {
    if (file.empty()) reject("truncated: line 1 claims ", rows, " words, but the file has ", row);
    read_line(take_line(file), row + 2, cols, values + row * cols * size);
  }
  if (file.find_first_not_of(" \t\r\n") != std::string_view::npos) {
    reject("the file goes on after the ", counted(rows, "word"), " that line 1 declares");
  }
  return dense_array(buffer, ElementType::float64, rows, cols);
}

}  // namespace nearkit::io
