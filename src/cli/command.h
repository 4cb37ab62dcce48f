// A command describes its arguments as plain data, so that only command_line.cpp has to compile the parser.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/report/report.h"
#include "data/parts/ranks.h"
#include "nearkit/error.h"
#include "nearkit/execution.h"
#include "runtime/host/stopwatch.h"

namespace nearkit::cli {

using detail::counted, detail::joined, detail::read_number, detail::Stopwatch, detail::text;

/// The command line is wrong whatever the files hold. The exit status is 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Checks an argument's text and stores its value, or throws UsageError.
using Setter = std::function<void(const std::string&)>;

struct Argument {
  std::string name;        ///< "--seed", or "DATA" for a positional one.
  std::string value_name;  ///< Empty for a positional one, or for a flag that takes no value.
  std::string help;
  Setter set;
  bool required = false;
};

/// What every command accepts.
struct CommonOptions {
  Execution execution;
  bool json = false;
  bool quiet = false;
  std::string profile{};  ///< As --profile named it.
};

struct Command {
  std::string name;
  std::string help;
  std::vector<Argument> arguments;
  /// Does the work, writes the files and shows the report.
  std::function<void(const CommonOptions&)> run;
};

/// Each of the ranks, which must outlive the command, takes an equal share of the rows.
Command kmeans_command(detail::Ranks& ranks);
Command train_command();
Command predict_command();
Command nearest_command();
Command codebooks_command();
Command quantize_command();
Command interpolate_command();
Command kl_command();
Command info_command();
Command check_command();
Command tune_command();

/// Runs the setters of the given arguments, and returns the chosen command.
/// Returns null for the help or the version, which it shows if it `prints`. Throws UsageError.
const Command* parse_command_line(int argc, const char* const* argv, const std::vector<Command>& commands,
                                  CommonOptions& common, bool prints);

/// Runs the command that the arguments choose, on every rank, and returns the exit status. Only rank 0 prints.
int run_tool(int argc, const char* const* argv, const std::vector<Command>& commands, detail::Ranks& ranks);

/// `nearkit check` on saved cases: runs each on the plain reference and on every available target, or with
/// `one_target` on the chosen one.
/// `diff`, unless empty, is the picture to draw of the one case.
void replay(const std::vector<std::string>& cases, const std::string& diff, const CommonOptions& common,
            bool one_target);

}  // namespace nearkit::cli
