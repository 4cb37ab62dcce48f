// A command describes its arguments as plain data, so that only command_line.cpp has to compile the parser.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/report.h"
#include "nearkit/error.h"
#include "nearkit/execution.h"

namespace nearkit::cli {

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
};

struct Command {
  std::string name;
  std::string help;
  std::vector<Argument> arguments;
  /// Does the work and writes the files. The caller prints the report.
  std::function<Report(const CommonOptions&)> run;
};

/// The arguments that fill `options`, which must outlive them.
std::vector<Argument> common_arguments(CommonOptions& options);

Command train_command();
Command predict_command();
Command nearest_command();
Command quantize_command();
Command interpolate_command();
Command kl_command();
Command info_command();
Command check_command();
Command tune_command();

}  // namespace nearkit::cli
