// Finds the columns that a user or a model names.
#pragma once

#include <optional>
#include <string>

#include "io/source.h"

namespace nearkit::io {

/// The column with this name, or failing that with this name in another case, or but for a leading "# ".
/// Two such columns are an error.
std::optional<int64_t> find_column(const Source& source, const std::string& name);

/// No columns stands for all of them. None have names if the file has no header.
Names names_of(const Source& source, const Columns& columns);

/// The columns with these names. One that is missing is an error.
Columns columns_named(const Source& source, const Names& names);

/// Reads a list such as "height,0,4-7,9-": names, numbers from 0, and ranges that include both ends.
/// An item is a name if any column has it. A name that holds a comma goes in double quotes.
Columns columns_listed(const Source& source, const std::string& list);

}  // namespace nearkit::io
