// Numbers as people and spreadsheets write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/source.h"

namespace nearkit::io {

/// The cell as std::from_chars would spell it: a point for `decimal_mark`, an ASCII minus, and nothing between the
/// groups of thousands. Nothing if such groups are malformed. The result need not be a number.
std::optional<std::string> plain_spelling(std::string_view cell, char decimal_mark);

/// Correctly rounded. Infinity is a number, but NaN is not, nor is a value outside the range of float64.
std::optional<double> parse_number(std::string_view cell, char decimal_mark);

/// Under either decimal mark.
bool is_number(std::string_view cell);

/// Digits alone.
bool is_whole(std::string_view cell);

/// A mark that programs write for a missing value even in a column of text, such as NA or #REF!.
bool is_missing_text(std::string_view cell);

/// Among numbers: empty, one of those marks, or one that could otherwise name a class, such as None or a dash.
bool is_gap(std::string_view cell);

/// The fast way through a table: nearly all rows hold ordinary numbers, and need no splitting before they are parsed.
class PlainRows {
 public:
  PlainRows(char separator, int64_t width, const Columns& chosen);

  /// Reads the first line of `text`, which ends in a line end, into a value for each chosen column.
  /// Returns the line's length with its end.
  /// Returns 0 for anything out of the ordinary, which Records and parse_number then read or refuse. Whatever is read
  /// here, they would read alike. A `decimal_mark` of 0 admits only whole numbers.
  size_t read(std::string_view text, char decimal_mark, double* values) const;

 private:
  static constexpr int64_t unused = -1;

  char separator_;
  std::vector<int64_t> places_;  ///< Each column's place among the values. Empty if one is chosen twice.
};

}  // namespace nearkit::io
