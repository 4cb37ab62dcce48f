// The options that several commands take. Each struct must outlive the arguments that fill it.
#pragma once

#include "cli/arguments/values.h"
#include "io/source.h"

namespace nearkit::cli {

std::vector<Argument> common_arguments(CommonOptions& options);

/// NEARKIT_PROFILE, or else nearkit/profile or nearkit/gpu-profile in the user's configuration folder. "none" if there
/// is neither.
std::string default_profile_path(bool gpu);

/// Call once the arguments are read, since a GPU target has a profile of its own.
void load_profile(CommonOptions& options);

/// How to read a command's data.
struct TableOptions {
  std::string columns;  ///< As io::columns_listed reads it. Empty if not given.
  io::TableHints hints;
  io::Gaps gaps = io::Gaps::refuse;  ///< In the data, and in their weights and labels.
};

/// Appends --columns, --header, --decimal, --encoding and --literal.
void add_table_arguments(std::vector<Argument>& arguments, TableOptions& options,
                         const std::string& columns_help =
                             "The columns to use, by name or by number from 0, such as x,y or 2-5 (default: all that "
                             "hold numbers)");

/// Appends --missing, for a command that uses CompleteRows.
void add_missing_argument(std::vector<Argument>& arguments, TableOptions& options);

Argument verbatim_argument(bool& verbatim);

}  // namespace nearkit::cli
