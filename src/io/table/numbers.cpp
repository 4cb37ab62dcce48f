#include "io/table/numbers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "files/naming.h"
#include "io/table/text.h"

namespace nearkit::io {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool accept(std::string_view& text, std::string_view token) {
  if (!text.starts_with(token)) return false;
  text.remove_prefix(token.size());
  return true;
}

/// No-break, narrow no-break and thin spaces.
constexpr std::array<std::string_view, 3> wide_spaces{"\u00a0", "\u202f", "\u2009"};

bool accept_wide_space(std::string_view& text) {
  return std::any_of(wide_spaces.begin(), wide_spaces.end(),
                     [&](std::string_view space) { return accept(text, space); });
}

bool accept_group_mark(std::string_view& text, char decimal_mark) {
  return accept(text, decimal_mark == '.' ? "," : ".") || accept(text, " ") || accept(text, "'") ||
         accept(text, "\u2019") || accept_wide_space(text);
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::find_if_not(text.begin(), text.end(), is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<double> parse_plain(std::string_view text) {
  double value = 0;
  return read_number(text, value) && !std::isnan(value) ? std::optional(value) : std::nullopt;
}

/// The common cases, without an allocation.
std::optional<double> parse_ungrouped(std::string_view cell, char decimal_mark) {
  if (decimal_mark == '.') return parse_plain(cell);
  std::array<char, 32> copy;
  if (cell.size() > copy.size()) return {};
  for (size_t i = 0; i < cell.size(); ++i) copy[i] = cell[i] == ',' ? '.' : cell[i] == '.' ? ',' : cell[i];
  return parse_plain({copy.data(), cell.size()});
}

}  // namespace

std::optional<std::string> plain_spelling(std::string_view cell, char decimal_mark) {
  accept_wide_space(cell);
  for (const std::string_view space : wide_spaces) {
    if (cell.ends_with(space)) cell.remove_suffix(space.size());
  }
  std::string plain;
  if (accept(cell, "-") || accept(cell, "\u2212")) {
    plain = '-';
  } else if (accept(cell, "+") && cell.starts_with('-')) {
    return {};
  }
  const std::string_view first = take_digits(cell);
  plain += first;
  while (accept_group_mark(cell, decimal_mark)) {
    const std::string_view group = take_digits(cell);
    if (first.empty() || first.size() > 3 || first[0] == '0' || group.size() != 3) return {};
    plain += group;
  }
  if (accept(cell, {&decimal_mark, 1})) {
    // "1," is what is left of "1, 2" by the wrong separator.
    if (cell.empty() && decimal_mark == ',') return {};
    plain += '.';
  }
  return plain.append(cell);
}

std::optional<double> parse_number(std::string_view cell, char decimal_mark) {
  if (cell.empty() || cell.back() == ',') return {};
  if (const std::optional<double> value = parse_ungrouped(cell, decimal_mark)) return value;
  const std::optional<std::string> plain = plain_spelling(cell, decimal_mark);
  return plain ? parse_plain(*plain) : std::nullopt;
}

bool is_number(std::string_view cell) { return parse_number(cell, '.') || parse_number(cell, ','); }

bool is_whole(std::string_view cell) { return !cell.empty() && std::ranges::all_of(cell, is_digit); }

bool is_missing_text(std::string_view cell) {
  // A spreadsheet's errors, in any language: #DIV/0!, #NAME?, #WERT!, and LibreOffice's Err:502.
  if (cell.size() > 3 && cell[0] == '#' && (cell.back() == '!' || cell.back() == '?') &&
      std::ranges::none_of(cell, [](char letter) { return letter >= 'a' && letter <= 'z'; })) {
    return true;
  }
  constexpr std::array<std::string_view, 18> marks{"NA",  "N/A",  "n/a",  "<NA>", "NaN",  "nan",
                                                   "NaT", "NULL", "\\N",  "?",    "#N/A", "#N/A N/A",
                                                   "#NA", "#NV",  "#N/D", "#N/B", "#Н/Д", "#GETTING_DATA"};
  return std::ranges::count(marks, cell) > 0 || (cell.starts_with("Err:") && is_whole(cell.substr(4)));
}

bool is_gap(std::string_view cell) {
  // SAS and Stata have 27 kinds of missing value besides the point.
  if (cell.size() == 2 && cell[0] == '.' && (cell[1] == '_' || !words_in(cell).back().empty())) return true;
  return is_missing_text(cell) ||
         is_one_of(cell,
                   {"",  "NA", "N/A", "N.A.",   "NaN",    "-NaN",   "NULL",    "None",    ".",        "..",       "...",
                    ":", "-",  "--",  "\u2013", "\u2014", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN", "-nan(ind)"});
}

}  // namespace nearkit::io
