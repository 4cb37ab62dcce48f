#include "io/table/csv_writer.h"

#include <algorithm>

#include "io/table/numbers.h"
#include "io/table/text.h"

namespace nearkit::io {
namespace {

/// Such as "Mar" in MAR1, "1-Mar" or "March 2020".
bool is_month(std::string_view word) {
  const auto months = {"january", "february", "march",     "april",   "may",      "june",
                       "july",    "august",   "september", "october", "november", "december"};
  return word.size() >= 3 && std::any_of(months.begin(), months.end(), [&](std::string_view month) {
           return same_word(month.substr(0, word.size()), word);
         });
}

bool needs_text_mark(std::string_view text) {
  // Text that already starts with apostrophes gets another, so that taking one off is always right.
  text.remove_prefix(std::min(text.find_first_not_of("' "), text.size()));
  if (text.find_first_of("=+-@\t\r\n") == 0) return true;
  if (text.find_first_of("0123456789") == std::string_view::npos) return false;
  constexpr std::string_view numeric = "0123456789 .,:/+-%$()";
  const size_t first = text.find_first_not_of(numeric);
  if (first == std::string_view::npos) return true;
  const std::string_view word = text.substr(first, text.find_last_not_of(numeric) + 1 - first);
  return is_month(word) || (first > 0 && (same_word(word, "e") || same_word(word, "am") || same_word(word, "pm")));
}

}  // namespace

void CsvWriter::text(std::string_view text, bool verbatim) {
  const bool quoted =
      text.find_first_of("\",;|\t\r\n ") != std::string_view::npos || text.starts_with('#') || is_missing_text(text);
  std::string written = quoted ? "\"" : "";
  if (!verbatim && needs_text_mark(text)) written += '\'';
  for (const char letter : text) written.append(letter == '"' ? 2 : 1, letter);
  cell(quoted ? written + '"' : written);
}

bool is_formula(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  if (text.find_first_of("+-") != 0) return text.find_first_of("=@") == 0;
  // Such as -5% or -€1,200.
  const auto is_in_amount = [](char byte) {
    return (byte & 0x80) != 0 || std::string_view("0123456789 .,:%$").find(byte) != std::string_view::npos;
  };
  return !std::ranges::all_of(text.substr(1), is_in_amount) && !is_number(text) && !is_gap(text);
}

std::string without_text_mark(std::string text) {
  if (text.starts_with('\'') && needs_text_mark(text)) text.erase(0, 1);
  return text;
}

}  // namespace nearkit::io
