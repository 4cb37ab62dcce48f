#include <algorithm>
#include <iomanip>
#include <sstream>

#include "cli/command.h"
#include "cli/stopwatch.h"
#include "nearkit/assign.h"

namespace nearkit::cli {
namespace {

const char* kind_name(const TargetInfo& target) { return target.kind == TargetKind::cpu ? "cpu" : "gpu"; }

std::string summarize(const std::vector<TargetInfo>& all, const std::string& chosen) {
  int width = 0;
  for (const TargetInfo& target : all) width = std::max(width, static_cast<int>(target.name.size()));
  std::ostringstream text;
  text << "nearkit " << version() << "\n" << std::left;
  for (const TargetInfo& target : all) {
    const char* state = target.name == chosen ? "in use" : target.available ? "available" : "unavailable";
    text << "  " << std::setw(width) << target.name << "  " << kind_name(target) << "  " << std::setw(11) << state
         << "  " << target.description << "\n";
  }
  return text.str();
}

Report run(const CommonOptions& common) {
  const Stopwatch stopwatch;
  const std::vector<TargetInfo> all = targets();
  // The library's choice depends on the options, the environment and the machine. The smallest job reveals it.
  const float value = 0;
  const MatrixView row(&value, 1, 1);
  Execution execution = common.execution;
  execution.memory = 0;
  AssignResult probe;
  std::string failure;
  try {
    probe = assign(row, row, {.execution = execution});
  } catch (const Error& error) {
    // Where the environment names a target that fails, the list shows why.
    if (!execution.target.empty()) throw;
    failure = error.what();
  }

  std::vector<Record> records;
  records.reserve(all.size());
  for (const TargetInfo& target : all) {
    records.push_back({{"name", target.name},
                       {"kind", kind_name(target)},
                       {"available", target.available},
                       {"description", target.description}});
  }
  return {.target = probe.target,
          .seconds = stopwatch.seconds(),
          .warnings = probe.warnings,
          .fields = {{"version", std::string(version())}, {"targets", records}},
          .summary = summarize(all, probe.target),
          .failure = failure};
}

}  // namespace

Command info_command() { return {"info", "List the targets, and which of them this machine can run", {}, run}; }

}  // namespace nearkit::cli
