#include "io/columns.h"

#include <algorithm>
#include <unordered_map>

#include "files/naming.h"
#include "io/table/records.h"
#include "io/table/text.h"

namespace nearkit::io {
namespace {

[[noreturn]] void throw_unknown(const Source& source, const std::string& item) {
  const std::string numbers = "0 to " + std::to_string(source.width() - 1);
  reject("has no column ", quote(item), "; its columns ",
         source.names().empty() ? "have no names, and are numbered " + numbers
                                : "are " + quote_list(source.names()) + ", or " + numbers);
}

std::optional<int64_t> position(const Source& source, std::string_view text) {
  int64_t value = 0;
  if (!read_number(text, value) || value < 0 || value >= source.width()) return {};
  return value;
}

void append_item(const Source& source, const std::string& item, Columns& columns) {
  if (const std::optional<int64_t> named = find_column(source, item)) return columns.push_back(*named);
  const size_t dash = item.find('-');
  const std::optional<int64_t> first = position(source, item.substr(0, dash));
  std::optional<int64_t> last = first;
  if (dash != std::string::npos)
    last = item.ends_with('-') ? source.width() - 1 : position(source, item.substr(dash + 1));
  if (!first || !last || *last < *first) throw_unknown(source, item);
  if (std::ssize(columns) + *last - *first >= max_table_columns) {
    reject("more than ", max_table_columns, " columns are chosen");
  }
  for (int64_t column = *first; column <= *last; ++column) columns.push_back(column);
}

}  // namespace

std::optional<int64_t> find_column(const Source& source, const std::string& name) {
  if (name.empty()) return {};
  const Names& names = source.names();
  for (const bool exact : {true, false}) {
    const auto matches = [&](const std::string& other) { return exact ? other == name : same_word(other, name); };
    const auto first = std::find_if(names.begin(), names.end(), matches);
    if (first == names.end()) continue;
    const auto second = std::find_if(first + 1, names.end(), matches);
    if (second == names.end()) return first - names.begin();
    reject("columns ", first - names.begin(), " and ", second - names.begin(), " are both named ", quote(name),
           "; choose by number");
  }
  // The reader takes "# " off the start of a header, where NumPy puts it, but it may belong to the name.
  const auto differs_by_mark = [&](const std::string& other) { return name == "# " + other || other == "# " + name; };
  if (const auto marked = std::ranges::find_if(names, differs_by_mark); marked != names.end())
    return marked - names.begin();
  return {};
}

Names names_of(const Source& source, const Columns& columns) {
  if (source.names().empty() || columns.empty()) return source.names();
  Names names;
  for (const int64_t column : columns) names.push_back(source.names()[column]);
  return names;
}

Columns columns_named(const Source& source, const Names& names) {
  // A wide table would take a search for each name, so those that occur once are looked up.
  constexpr int64_t repeated = -1;
  std::unordered_map<std::string_view, int64_t> positions;
  for (int64_t column = 0; column < std::ssize(source.names()); ++column) {
    const auto [entry, added] = positions.emplace(source.names()[column], column);
    if (!added) entry->second = repeated;
  }
  Columns columns;
  for (const std::string& name : names) {
    const auto entry = positions.find(name);
    const auto column =
        entry != positions.end() && entry->second != repeated ? entry->second : find_column(source, name);
    // Another letter case does not serve where that is another of the names.
    if (!column || (source.names()[*column] != name && std::ranges::count(names, source.names()[*column]) > 0)) {
      throw_unknown(source, name);
    }
    columns.push_back(*column);
  }
  return columns;
}

Columns columns_listed(const Source& source, const std::string& list) {
  if (const std::optional<int64_t> named = find_column(source, list)) return {*named};
  Records records(list, ',');
  if (!records.next()) throw_unknown(source, list);
  Columns columns;
  for (const Cell& cell : records.cells()) append_item(source, cell_text(cell), columns);
  return columns;
}

}  // namespace nearkit::io
