// Numbers as people and spreadsheets write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace nearkit::io {

/// The cell as std::from_chars would spell it: a point for `decimal_mark`, an ASCII minus, and nothing between the
/// groups of thousands. Nothing if such groups are malformed. The result need not be a number.
std::optional<std::string> plain_spelling(std::string_view cell, char decimal_mark);

/// Correctly rounded. Infinity is a number, but NaN is not, nor is a value outside the range of float64.
std::optional<double> parse_number(std::string_view cell, char decimal_mark);

/// Under either decimal mark.
bool is_number(std::string_view cell);

/// Empty, or one of the usual marks of a missing value, such as NA.
bool is_gap(std::string_view cell);

}  // namespace nearkit::io
