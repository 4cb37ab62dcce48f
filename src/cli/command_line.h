#pragma once

#include <vector>

#include "cli/command.h"

namespace nearkit::cli {

/// Runs the setters of the given arguments, and returns the chosen command.
/// Returns null for the help or the version, which it shows if it `prints`. Throws UsageError.
const Command* parse_command_line(int argc, const char* const* argv, const std::vector<Command>& commands,
                                  CommonOptions& common, bool prints);

}  // namespace nearkit::cli
