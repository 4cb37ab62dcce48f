// Small helpers for messages and for the table's word lists.
#pragma once

#include <charconv>
#include <sstream>
#include <string>
#include <string_view>

namespace nearkit::detail {

/// The arguments written one after another, whatever the global locale. Cold, or its many copies would be large.
template <class... Parts>
[[gnu::cold, gnu::noinline]] std::string text(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

/// The same for the items of a range, with a separator between them.
std::string joined(auto&& items, std::string_view separator = ", ") {
  std::string list;
  for (const auto& item : items) list += text(separator, item);
  return list.erase(0, separator.size());
}

/// Such as "1 row" or "2 rows".
std::string counted(auto count, std::string_view noun) { return text(count, " ", noun, count == 1 ? "" : "s"); }

/// Whether all of the word is a number.
bool read_number(std::string_view word, auto& variable) {
  const auto [end, status] = std::from_chars(word.begin(), word.end(), variable);
  return status == std::errc() && end == word.end();
}

/// Removes the first word from a list and returns it.
inline std::string_view take_word(std::string_view& list, char separator = ' ') {
  const std::string_view word = list.substr(0, list.find(separator));
  list.remove_prefix(std::min(list.size(), word.size() + 1));
  return word;
}

}  // namespace nearkit::detail
