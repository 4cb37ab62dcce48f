#include "check/table_row.h"
#include "cli/arguments/values.h"
#include "runtime/context.h"
#include "runtime/host/environment.h"

namespace nearkit::cli {
namespace {

/// The smallest call, and two that fill no tile, panel or vector evenly.
constexpr std::array<check::Shape, 3> kAwkwardShapes{{{1, 1, 1}, {131, 7, 37}, {19, 75, 67}}};

/// Adds a line to the table and a record to the report.
check::Tally check_row(const check::TableRow& row, TextTable& table, Report& report) {
  check::Tally tally;
  for (const check::Shape& awkward : kAwkwardShapes) tally.merge(row.check(awkward, 0), "shape");
  const check::Shape shape = row.typical_shapes().front();
  const check::Case typical = row.make_case({.shape = shape});
  tally.merge(typical.check(), "shape: " + shape.name());
  const double seconds = detail::best_seconds([&] { typical.call(); });

  table.push_back(
      {row.name(), text(tally.compared()), text(tally.mismatches()), shape.name(), decimals(seconds * 1e6, 1)});
  report.list("kernels").push_back({{"kernel", std::string(row.kernel())},
                                    {"variant", std::string(row.variant())},
                                    {"type", std::string(row.type())},
                                    {"target", std::string(row.target())},
                                    {"compared", tally.compared()},
                                    {"mismatches", tally.mismatches()},
                                    {"first_mismatch", tally.first_mismatch()},
                                    {"shape", shape.name()},
                                    {"seconds", seconds}});
  return tally;
}

void check_kernels(const CommonOptions& common, bool one_target) {
  const Stopwatch stopwatch;
  detail::Context context(common.execution, "check");
  Report report = context.finish(Report{});
  if (!one_target) report.target = "all";

  const detail::Target chosen = context.kernel_target();
  TextTable table{{"kernel/variant/type/target", "compared", "mismatches", "timed shape", "microseconds"}};
  int64_t mismatches = 0;
  std::string failure;
  for (const check::TableRow& row : check::table_rows()) {
    if (one_target ? !row.serves(chosen) : !row.available()) continue;
    const check::TableRow checked = one_target ? row.on(chosen) : row;
    const check::Tally tally = check_row(checked, table, report);
    if (mismatches == 0) failure = text("the kernel ", checked.name(), " is wrong at ", tally.first_mismatch());
    mismatches += tally.mismatches();
  }
  report.seconds = stopwatch.seconds();
  report.fields.emplace_back("mismatches", mismatches);
  report.summary = text(aligned(table), table.size() - 1, " kernels checked, ", mismatches, " mismatches\n");
  show(report, common.json, common.quiet);
  if (mismatches > 0) throw Error(failure);
}

struct Request {
  std::vector<std::string> cases;
  std::string diff;
};

void run(const Request& request, const CommonOptions& common) {
  const bool one_target = !common.execution.target.empty() || !detail::environment("NEARKIT_TARGET").empty();
  if (request.cases.empty() && request.diff.empty()) return check_kernels(common, one_target);
  replay(request.cases, request.diff, common, one_target);
}

}  // namespace

Command check_command() {
  const auto request = std::make_shared<Request>();
  return {"check",
          "Compare every kernel with float64 on every available target, and time it",
          {{"CASE..", "", "Replay these files from 'interpolate --save-case' instead", names(request->cases)},
           {"--diff", "OUT.png", "Draw where one case's cells differ from the reference", name(request->diff)}},
          [request](const CommonOptions& common) { run(*request, common); }};
}

}  // namespace nearkit::cli
