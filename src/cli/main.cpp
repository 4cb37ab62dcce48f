#include <algorithm>
#include <csignal>
#include <cstdio>
#include <exception>
#include <new>

#include "cli/command.h"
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

void run(int argc, const char* const* argv) {
  std::vector<Command> commands;
  for (const auto make : {kmeans_command, train_command, predict_command, nearest_command, quantize_command,
                          interpolate_command, kl_command, info_command, check_command}) {
    if (make != nullptr) commands.push_back(make());
  }
  CommonOptions common;
  if (const Command* command = parse_command_line(argc, argv, commands, common)) {
    const Report report = run_command(*command, common);
    show(report, common);
    if (!report.failure.empty()) throw Error(report.failure);
  }
}

}  // namespace
}  // namespace nearkit::cli

int main(int argc, char** argv) {
  using namespace nearkit::cli;
  // Passing a limit on file size then fails the write, which gets a message like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    run(argc, argv);
    return 0;
  } catch (const UsageError& error) {
    print_message(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    print_message("out of memory");
  } catch (const std::exception& error) {
    print_message(error.what());
  }
  return 1;
}
