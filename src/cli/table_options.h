#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "io/source.h"

namespace nearkit::cli {

/// How to read a command's data.
struct TableOptions {
  std::string columns;  ///< As io::columns_listed reads it. Empty if not given.
  io::TableHints hints;
};

/// Appends --columns, --header and --decimal. `options` must outlive the arguments.
void add_table_arguments(std::vector<Argument>& arguments, TableOptions& options,
                         const std::string& columns_help =
                             "The columns to use, by name or by number from 0, such as x,y or 2-5 (default: all that "
                             "hold numbers)");

}  // namespace nearkit::cli
