#pragma once

#include <vector>

#include "cli/command.h"
#include "kmeans/ranks.h"

namespace nearkit::cli {

/// Runs the command that the arguments choose, on every rank, and returns the exit status. Only rank 0 prints.
int run_tool(int argc, const char* const* argv, const std::vector<Command>& commands, detail::Ranks& ranks);

/// Each of the ranks, which must outlive the command, takes an equal share of the rows.
Command kmeans_command(detail::Ranks& ranks);

}  // namespace nearkit::cli
