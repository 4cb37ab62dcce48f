#include "cli/run.h"

#include <csignal>
#include <cstdio>
#include <exception>
#include <new>

#include "cli/command_line.h"
#include "cli/console.h"
#include "runtime/target.h"

namespace nearkit::cli {
namespace {

/// Asked only after a failure, to tell bad usage from bad data.
bool is_unknown_target(const std::string& name) {
  if (name.empty() || name == "auto" || name == "gpu") return false;
  try {
    detail::named_target(name);
  } catch (const Error& error) {
    return dynamic_cast<const InvalidInput*>(&error) != nullptr;
  }
  return false;
}

Report run_command(const Command& command, const CommonOptions& common) {
  try {
    return command.run(common);
  } catch (const InvalidInput&) {
    const std::string& target = common.execution.target;
    if (is_unknown_target(target)) throw UsageError("--target: unknown target '" + target + "'; see 'nearkit info'");
    throw;
  }
}

void show(const Report& report, const CommonOptions& common) {
  for (const std::string& warning : report.warnings) print_message("warning: " + warning);
  if (common.json) return print(to_json(report));
  if (common.quiet) return;
  if (report.standard_output_taken) {
    std::fputs(report.summary.c_str(), stderr);
  } else {
    print(report.summary);
  }
}

void run(int argc, const char* const* argv, const std::vector<Command>& commands, bool speaks) {
  CommonOptions common;
  const Command* command = parse_command_line(argc, argv, commands, common, speaks);
  if (command == nullptr) return;
  common.quiet = common.quiet || !speaks;
  const Report report = run_command(*command, common);
  if (speaks) show(report, common);
  if (!report.failure.empty()) throw Error(report.failure);
}

}  // namespace

int run_tool(int argc, const char* const* argv, const std::vector<Command>& commands, detail::Ranks& ranks) {
  // Passing a limit on file size then fails the write, which gets a message like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  const bool speaks = ranks.rank() == 0;
  const auto fail = [&](const std::string& message, int status) {
    if (speaks) print_message(message);
    return status;
  };
  try {
    ranks.together([&] { run(argc, argv, commands, speaks); });
    return 0;
  } catch (const UsageError& error) {
    return fail(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return fail("out of memory", 1);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}

}  // namespace nearkit::cli
