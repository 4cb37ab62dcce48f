#include "cli/command.h"

#include "runtime/context.h"

namespace nearkit::cli {
namespace {

void run(const CommonOptions& common) {
  const Stopwatch stopwatch;
  const std::vector<TargetInfo> all = targets();
  Report report;
  std::string failure;
  try {
    report = detail::Context(common.execution, "info").finish(report);
  } catch (const Error& error) {
    // Where the environment names a target that fails, the list shows why.
    if (!common.execution.target.empty()) throw;
    failure = error.what();
  }

  report.fields = {{"version", std::string(version())}};
  TextTable table;
  for (const auto& [name, kind, available, description] : all) {
    const char* kind_name = kind == TargetKind::cpu ? "cpu" : "gpu";
    const char* state = name == report.target ? "in use" : available ? "available" : "unavailable";
    table.push_back({"", name, kind_name, state, description});
    report.list("targets").push_back(
        {{"name", name}, {"kind", kind_name}, {"available", available}, {"description", description}});
  }
  report.seconds = stopwatch.seconds();
  report.summary = text("nearkit ", version(), "\n", aligned(table, 5));
  show(report, common.json, common.quiet);
  if (!failure.empty()) throw Error(failure);
}

}  // namespace

Command info_command() { return {"info", "List the targets, and which of them this machine can run", {}, run}; }

}  // namespace nearkit::cli
