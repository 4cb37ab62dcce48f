// Small helpers for messages and for the table's word lists.
#pragma once

#include <sstream>
#include <string>
#include <string_view>

namespace nearkit::detail {

/// The arguments written one after another, whatever the global locale.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

/// Removes the first word from a list and returns it.
inline std::string_view take_word(std::string_view& list, char separator = ' ') {
  const std::string_view word = list.substr(0, list.find(separator));
  list.remove_prefix(std::min(list.size(), word.size() + 1));
  return word;
}

}  // namespace nearkit::detail
