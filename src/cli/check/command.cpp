
#include <algorithm>
#include <limits>

#include "check/table_row.h"
#include "cli/arguments/values.h"
#include "runtime/context.h"
#include "runtime/host/environment.h"

namespace nearkit::cli {
namespace {

/// The smallest call, and two that fill no tile, panel or vector evenly.
constexpr std::array<check::Shape, 3> kAwkwardShapes{{{1, 1, 1}, {131, 7, 37}, {19, 75, 67}}};

constexpr int kTimedCalls = 5;

struct Result {
  check::TableRow row;
  check::Shape shape;  // Of the timed call.
  check::Tally tally{};
  double seconds = std::numeric_limits<double>::infinity();
};

Result check_row(const check::TableRow& row) {
  Result result{row, row.typical_shapes().front()};
  for (const check::Shape& shape : kAwkwardShapes) result.tally.merge(row.check(shape, 0), "shape");
  const check::Case typical = row.make_case({.shape = result.shape});
  result.tally.merge(typical.check(), "shape: " + result.shape.name());
  for (int i = 0; i < kTimedCalls; ++i) {
    const Stopwatch stopwatch;
    typical.call();
    result.seconds = std::min(result.seconds, stopwatch.seconds());
  }
  return result;
}

std::string summarize(const std::vector<Result>& results, int64_t mismatches) {
  TextTable table{{"kernel/variant/type/target", "compared", "mismatches", "timed shape", "microseconds"}};
  for (const auto& [row, shape, tally, seconds] : results) {
    table.push_back(
        {row.name(), text(tally.compared()), text(tally.mismatches()), shape.name(), decimals(seconds * 1e6, 1)});
  }
  return text(aligned(table), results.size(), " kernels checked, ", mismatches, " mismatches\n");
}

Record to_record(const Result& result) {
  return {{"kernel", std::string(result.row.kernel())},
          {"variant", std::string(result.row.variant())},
          {"type", std::string(result.row.type())},
          {"target", std::string(result.row.target())},
          {"compared", result.tally.compared()},
          {"mismatches", result.tally.mismatches()},
          {"first_mismatch", result.tally.first_mismatch()},
          {"shape", result.shape.name()},
          {"seconds", result.seconds}};
}

Report check_kernels(const CommonOptions& common, bool one_target) {
  const Stopwatch stopwatch;
  detail::Context context(common.execution, "check");
  Report report = context.finish(Report{});
  if (!one_target) report.target = "all";

  const detail::Target chosen = context.kernel_target();
  std::vector<Result> results;
  std::vector<Record> records;
  int64_t mismatches = 0;
  for (const check::TableRow& row : check::table_rows()) {
    if (one_target ? !row.serves(chosen) : !row.available()) continue;
    const Result& result = results.emplace_back(check_row(one_target ? row.on(chosen) : row));
    records.push_back(to_record(result));
    if (mismatches == 0 && result.tally.mismatches() > 0) {
      report.failure = "the kernel " + row.name() + " is wrong at " + result.tally.first_mismatch();
    }
    mismatches += result.tally.mismatches();
  }
  report.seconds = stopwatch.seconds();
  report.fields = {{"mismatches", mismatches}, {"kernels", records}};
  report.summary = summarize(results, mismatches);
  return report;
}

struct Request {
  std::vector<std::string> cases;
  std::string diff;
};

Report run(const Request& request, const CommonOptions& common) {
  const bool one_target = !common.execution.target.empty() || !detail::environment("NEARKIT_TARGET").empty();
  if (request.cases.empty() && request.diff.empty()) return check_kernels(common, one_target);
  return replay(request.cases, request.diff, common, one_target);
}

}  // namespace

Command check_command() {
  const auto request = std::make_shared<Request>();
  return {"check",
          "Compare every kernel with float64 on every available target, and time it",
          {{"CASE..", "", "Replay these files from 'interpolate --save-case' instead", names(request->cases)},
           {"--diff", "OUT.png", "Draw where one case's cells differ from the reference", name(request->diff)}},
          [request](const CommonOptions& common) { return run(*request, common); }};
}

}  // namespace nearkit::cli
