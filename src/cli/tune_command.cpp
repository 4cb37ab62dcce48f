#include <filesystem>
#include <iomanip>
#include <memory>
#include <sstream>

#include "cli/files.h"
#include "cli/profile_option.h"
#include "cli/progress_bar.h"
#include "cli/tuner.h"
#include "cli/values.h"
#include "runtime/context.h"

namespace nearkit::cli {
namespace {

using detail::Tuning;

struct Request {
  std::string data, start, output;
  int32_t k = 0;
  double seconds = 50;
  TableOptions table;
};

detail::Target target_of(const Execution& execution) {
  const detail::Context context(execution, "tuning");
  if (context.on_gpu()) throw UsageError("only CPU targets have parameters to tune; see 'nearkit info'");
  return {context.target().index};
}

Tuning starting_point(const std::string& path, detail::Target target) {
  if (path.empty()) return target.tuning();
  const Profile profile(path);
  const detail::ProfileState& state = *detail::ProfileState::of(profile);
  if (!state.fault.empty()) throw InvalidInput(path + ": " + state.fault);
  if (state.target != target.index) throw InvalidInput(path + ": is not for the target " + std::string(target.name()));
  return state.tuning;
}

std::string output_path(const Request& request) {
  if (!request.output.empty()) return request.output;
  std::string path = default_profile_path();
  if (path == "none") throw UsageError("there is no default place for the profile; give -o");
  std::error_code ignored;  // The check of the output names the cause.
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  return path;
}

std::string describe_changes(const Tuning& tuning, const Tuning& defaults) {
  std::ostringstream text;
  for (const detail::TuningParameter& parameter : detail::tuning_parameters()) {
    if (tuning.*parameter.value == defaults.*parameter.value) continue;
    text << "changed     " << parameter.name << " from " << defaults.*parameter.value << " to "
         << tuning.*parameter.value << "\n";
  }
  for (const auto& [group, alternative] : tuning.schedules)
    text << "changed     " << group << " to " << alternative << "\n";
  return text.str();
}

Report run(const Request& request, const CommonOptions& common) {
  if (request.data.empty() != (request.k == 0)) throw UsageError("DATA and -k go together");
  const detail::Target target = target_of(common.execution);
  Tuning tuning = starting_point(request.start, target);
  const std::string path = output_path(request);
  Files files({{"data", request.data}}, common, request.table);
  files.add_writer(path, [&](io::Sink& sink) { sink.write(detail::profile_text(target, tuning)); });
  const std::vector<Workload> workloads =
      request.data.empty() ? standard_workloads() : workloads_on(files.read_data("data"), request.k);

  const Stopwatch stopwatch;
  Execution execution = files.execution();
  Report report{.target = std::string(target.name())};
  std::ostringstream summary;
  files.naming_inputs([&] {
    const ProgressBar bar(execution, common.quiet);
    Tuner tuner(workloads, execution, target, request.seconds);
    tuning = tuner.improve(tuning);
    report.fields = {{"profile", path}, {"candidates", tuner.candidates()}};
    const std::string changes = describe_changes(tuning, target.tuning());
    summary << "tried       " << tuner.candidates() << " candidates on " << target.name() << "\n"
            << (changes.empty() ? "changed     nothing: no candidate beat the defaults\n" : changes) << std::fixed
            << std::setprecision(2);
    for (const std::string job : {"kmeans", "nearest"}) {
      const double speedup = changes.empty() ? 1 : tuner.compare(target.tuning(), tuning, job, 5);
      report.fields.emplace_back(job + "_speedup", speedup);
      if (!changes.empty())
        summary << std::left << std::setw(12) << job << speedup << " times the speed of the defaults\n";
    }
  });
  report.seconds = stopwatch.seconds();
  report.summary = summary.str() + "saved       " + path + "\n";
  files.commit(report);
  return report;
}

}  // namespace

Command tune_command() {
  const auto request = std::make_shared<Request>();
  std::vector<Argument> arguments{
      {"DATA", "", "Rows like those that you will use (default: standard shapes)", name(request->data)},
      {"-k", "K", "The number of clusters for DATA", integer(request->k, 1)},
      {"--seconds", "S", "Try no more candidates after this long (default: 50)", non_negative(request->seconds)},
      {"--start", "FILE", "Start from this profile, and not from the defaults", name(request->start)},
      {"-o", "OUT", "Write the profile here (default: where the other commands look)", name(request->output)},
  };
  add_table_arguments(arguments, request->table);
  return {"tune", "Find the fastest parameters for this machine, and save them as a profile", std::move(arguments),
          [request](const CommonOptions& common) { return run(*request, common); }};
}

}  // namespace nearkit::cli
