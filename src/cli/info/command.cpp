#include "cli/command.h"

#include "runtime/context.h"

namespace nearkit::cli {
namespace {

const char* kind_name(const TargetInfo& target) { return target.kind == TargetKind::cpu ? "cpu" : "gpu"; }

std::string summarize(const std::vector<TargetInfo>& all, const std::string& chosen) {
  TextTable table;
  for (const TargetInfo& target : all) {
    const char* state = target.name == chosen ? "in use" : target.available ? "available" : "unavailable";
    table.push_back({"", target.name, kind_name(target), state, target.description});
  }
  return text("nearkit ", version(), "\n", aligned(table, 5));
}

Report run(const CommonOptions& common) {
  const Stopwatch stopwatch;
  const std::vector<TargetInfo> all = targets();
  Report report;
  try {
    report = detail::Context(common.execution, "info").finish(report);
  } catch (const Error& error) {
    // Where the environment names a target that fails, the list shows why.
    if (!common.execution.target.empty()) throw;
    report.failure = error.what();
  }

  std::vector<Record> records;
  records.reserve(all.size());
  for (const TargetInfo& target : all) {
    records.push_back({{"name", target.name},
                       {"kind", kind_name(target)},
                       {"available", target.available},
                       {"description", target.description}});
  }
  report.seconds = stopwatch.seconds();
  report.fields = {{"version", std::string(version())}, {"targets", records}};
  report.summary = summarize(all, report.target);
  return report;
}

}  // namespace

Command info_command() { return {"info", "List the targets, and which of them this machine can run", {}, run}; }

}  // namespace nearkit::cli
