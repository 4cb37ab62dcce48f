// Finds a table's separator, its header and its first row.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/source.h"
#include "io/table/records.h"

namespace nearkit::io {

struct Outline {
  Records rows;    ///< Before the first row.
  Records header;  ///< Before the header, for a caller who finds that it is a row after all.
  char separator = no_separator;
  int64_t width = 0;  ///< Without the empty columns on the right.
  Names names{};      ///< None without a header.
  std::vector<std::string> warnings{};
};

/// Text without a record is an error.
Outline find_outline(std::string_view text, const TableHints& hints);

}  // namespace nearkit::io
