// Tells a header whose names are numbers from a first row.
#pragma once

#include <string_view>

#include "io/table/sample.h"

namespace nearkit::io {

/// Whether the word commonly heads a column of text, as "name" and "label" do.
bool is_heading(std::string_view word);

/// Whether the first record of a table that seems to have no header is one after all. Where it could be either, and the
/// hints do not say which, that is an error.
bool has_numbered_header(const Sample& sample, size_t row, const TableHints& hints);

}  // namespace nearkit::io
