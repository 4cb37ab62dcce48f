#include <cmath>
#include <filesystem>
#include <memory>

#include "cli/files/files.h"
#include "nearkit/tune.h"
#include "runtime/context.h"

namespace nearkit::cli {
namespace {

struct Request {
  std::string data, start, output;
  TuneOptions options;
  TableOptions table;
};

std::string output_path(const Request& request, bool on_gpu) {
  if (!request.output.empty()) return request.output;
  std::string path = default_profile_path(on_gpu);
  if (path == "none") throw UsageError("there is no default place for the profile; give -o");
  std::error_code ignored;  // The check of the output names the cause.
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  return path;
}

/// As a list under `key`, and as a table whose times are beside those of `rival`.
void describe(const std::vector<TuneTrial>& trials, const std::string& key, const std::string& rival, Report& report) {
  std::vector<Record>& records = report.list(key);
  TextTable table{{"job", "kind", "change", "ms", rival, "speed", "noise", ""}};
  for (const auto& [job, kind, change, seconds, rival_seconds, noise, kept] : trials) {
    table.push_back({job, kind, change.empty() ? "none" : change, decimals(1000 * seconds, 3),
                     decimals(1000 * rival_seconds, 3), decimals(rival_seconds / seconds, 2),
                     decimals(100 * noise, 1) + "%", kept ? "kept" : ""});
    records.push_back({{"job", job},
                       {"kind", kind},
                       {"change", change},
                       {"seconds", seconds},
                       {"rival_seconds", rival_seconds},
                       {"noise", noise},
                       {"kept", kept}});
  }
  if (!trials.empty()) report.summary += aligned(table, 3) + "\n";
}

/// The geometric mean over a job's kinds.
double speedup(const TuneResult& tuned, std::string_view job) {
  double logs = 0, count = 0;
  for (const TuneTrial& outcome : tuned.outcomes) {
    if (outcome.job != job) continue;
    logs += std::log(outcome.rival_seconds / outcome.seconds);
    ++count;
  }
  return count == 0 ? 1 : std::exp(logs / count);
}

void run(const Request& request, const CommonOptions& common) {
  TuneOptions options = request.options;
  if (request.data.empty() != (options.k == 0)) throw UsageError("DATA and -k go together");
  if (request.data.empty() && options.batch != 0) throw UsageError("--batch needs DATA");
  TuneResult tuned;
  const std::string path = output_path(request, detail::Context(common.execution, "tuning").on_gpu());
  Files files({{"data", request.data}}, common, request.table);
  files.name_role("start", request.start);
  files.add_writer(path, [&](io::Sink& sink) { sink.write(tuned.profile.text()); });
  if (!request.data.empty()) options.data = files.read_data("data");

  Report report;
  tuned = files.run(report, options.execution, [&] {
    options.execution.profile = request.start.empty() ? Profile() : Profile(request.start);
    return tune(options);
  });
  report.fields = {{"profile", path}, {"candidates", std::ssize(tuned.candidates)}};
  for (const std::string job : {"kmeans", "assign", "nearest"})
    report.fields.emplace_back(job + "_speedup", speedup(tuned, job));
  describe(tuned.candidates, "trials", "best so far", report);
  describe(tuned.outcomes, "outcomes", "defaults", report);
  report.say("tried", tuned.candidates.size(), " candidates on ", tuned.target);
  report.say("saved", path);
  files.commit(report);
}

}  // namespace

Command tune_command() {
  const auto request = std::make_shared<Request>();
  std::vector<Argument> arguments{
      {"DATA", "", "Rows like those that you will use (default: standard shapes)", name(request->data)},
      {"--job", "NAME", "kmeans, assign or nearest (default: kmeans and nearest)",
       choice(request->options.job,
              {{"kmeans", TuneJob::kmeans}, {"assign", TuneJob::assign}, {"nearest", TuneJob::nearest}})},
      {"-k", "K", "The number of centers for DATA, or with --job nearest of neighbours",
       integer(request->options.k, 1, INT32_MAX)},
      {"--batch", "N", "The rows or queries in one call of assign or nearest (default: many)",
       integer(request->options.batch, 1, INT32_MAX)},
      {"--seconds", "S", "Try no more candidates after this long (default: 50)",
       non_negative(request->options.seconds)},
      {"--start", "FILE", "Start from this profile, and not from the defaults", name(request->start)},
      {"-o", "OUT", "Write the profile here (default: where the other commands look)", name(request->output)},
  };
  add_table_arguments(arguments, request->table);
  return {"tune", "Find the fastest parameters for this machine, and save them as a profile", std::move(arguments),
          [request](const CommonOptions& common) { run(*request, common); }};
}

}  // namespace nearkit::cli
