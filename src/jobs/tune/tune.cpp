// For each workload, changes one parameter at a time and keeps what wins a race against the best so far. The whole of
// what it found has to win once more, since among many candidates some win by chance.
#include "jobs/tune/tune.h"

#include <set>
#include <utility>

#include "data/checks.h"
#include "jobs/tune/race.h"
#include "runtime/host/stopwatch.h"
#include "runtime/profile.h"

namespace nearkit {
namespace detail {
namespace {

/// With more noise than this, a race misses gains that are worth having.
constexpr double kMostNoise = 0.08;

/// `to`, with the parameters of one concern taken from `from`.
Tuning with(Tuning to, const Tuning& from, Concern concern) {
  for (const TuningParameter& parameter : tuning_parameters()) {
    if (parameter.concern == concern) to.*parameter.value = from.*parameter.value;
  }
  return to;
}

Concern concern_of_group(std::string_view group) {
  return group.starts_with("neighbor") ? Concern::neighbors : Concern::labels;
}

class TuningRun {
 public:
  TuningRun(Context& context, const Workload& workload, const TuneOptions& options, const Stopwatch& clock,
            TuneResult& result)
      : context_(context),
        workload_(workload),
        concern_(workload.job == "nearest" ? Concern::neighbors : Concern::labels),
        execution_(options.execution),
        seconds_(options.seconds),
        clock_(clock),
        result_(result) {
    execution_.progress = {};
    time(defaults());  // For the bits that every later run has to give.
  }

  [[nodiscard]] Race race(const Tuning& candidate, const Tuning& rival, bool to_win) {
    return {[&] { return time(candidate); }, [&] { return time(rival); }, to_win};
  }

  void record(std::vector<TuneTrial>& trials, std::string change, const Race& race, bool kept) const {
    trials.push_back({std::string(workload_.job), std::string(kShapeKindNames.at(static_cast<size_t>(workload_.kind))),
                      std::move(change), race.ratio() * race.rival_seconds(), race.rival_seconds(), race.noise(),
                      kept});
  }

  /// Stops when a whole round changes nothing, or at the deadline. What it returns is no slower than the defaults.
  Tuning improve(const Tuning& start, double deadline) {
    best_ = start;
    deadline_ = deadline;
    // A poor start may need many changes before any one of them shows.
    offer(own_defaults(), "the defaults");
    for (Tuning before{}; before != best_;) {
      before = best_;
      try_schedules();
      for (const TuningParameter& parameter : tuning_parameters()) {
        if (parameter.concern == concern_ && !context_.on_gpu()) try_parameter(parameter);
      }
    }
    if (best_ != start && !race(best_, start, true).won()) best_ = start;
    return conclude();
  }

 private:
  [[nodiscard]] const Tuning& defaults() const { return default_tuning(context_.kernel_target().index); }

  /// The best so far, without the changes that concern this workload.
  [[nodiscard]] Tuning own_defaults() const {
    Tuning tuning = with(best_, defaults(), concern_);
    std::erase_if(tuning.schedules, [&](const auto& choice) { return concern_of_group(choice.first) == concern_; });
    return tuning;
  }

  double time(const Tuning& tuning) {
    context_.report(
        {"tuning", static_cast<int64_t>(std::min(clock_.seconds(), seconds_)), static_cast<int64_t>(seconds_) + 1});
    execution_.profile = ProfileState::make({context_.kernel_target().index, tuning});
    return workload_.time(execution_);
  }

  bool offer(const Tuning& candidate, std::string name = {}) {
    if (candidate == best_ || std::ranges::count(tried_, candidate) > 0 || clock_.seconds() >= deadline_) return false;
    tried_.push_back(candidate);
    const Race outcome = race(candidate, best_, true);
    record(result_.candidates, name.empty() ? changes(best_, candidate).front() : std::move(name), outcome,
           outcome.won());
    if (outcome.won()) best_ = candidate;
    return outcome.won();
  }

  void try_schedules() {
    std::set<std::pair<std::string, std::string>> schedules;
    for (const KernelRows* kernel : table::kernels()) {
      for (const KernelRow& row : kernel->rows) {
        if (!row.group.empty() && concern_of_group(row.group) == concern_ &&
            table::serves(*kernel, row, context_.kernel_target().index))
          schedules.emplace(row.group, row.alternative);
      }
    }
    for (const auto& [group, alternative] : schedules) {
      Tuning candidate = best_;
      candidate.schedules.erase(group);
      if (!alternative.empty()) candidate.schedules[group] = alternative;
      offer(candidate);
    }
  }

  void try_parameter(const TuningParameter& parameter) {
    const auto try_value = [&](int64_t value) {
      Tuning candidate = best_;
      candidate.*parameter.value = std::clamp(value, parameter.least, parameter.most);
      return offer(candidate);
    };
    const int64_t start = best_.*parameter.value;
    while (try_value(best_.*parameter.value * 2)) continue;
    while (best_.*parameter.value <= start && try_value(best_.*parameter.value / 2)) continue;
  }

  Tuning conclude() {
    Race outcome = race(best_, defaults(), false);
    if (outcome.lost() && best_ != defaults()) {
      best_ = with(own_defaults(), defaults(), Concern::costs);
      outcome = race(best_, defaults(), false);
    }
    const std::string all = joined(changes(own_defaults(), best_));
    record(result_.outcomes, all, outcome, !all.empty());
    // Equal parameters differ by noise alone.
    if (all.empty()) result_.outcomes.back().seconds = outcome.rival_seconds();
    return best_;
  }

  Context& context_;
  const Workload& workload_;
  Concern concern_;
  Execution execution_;
  double seconds_, deadline_ = 0;
  const Stopwatch& clock_;
  TuneResult& result_;
  Tuning best_{};
  std::vector<Tuning> tried_;
};

ProfileState starting_point(const Profile& profile, Target target) {
  const ProfileState* state = ProfileState::of(profile);
  if (state == nullptr) return {target.index, default_tuning(target.index)};
  if (!state->fault.empty()) refuse("start", state->fault);
  if (state->target != target.index) refuse("start", "is not for the target ", target.name());
  return *state;
}

/// The measured costs serve all calls, unless they slow a workload down.
void try_costs(std::vector<TuningRun>& runs, const Tuning& measured, ProfileState& profile, TuneResult& result) {
  const Tuning candidate = with(profile.tuning, measured, Concern::costs);
  if (candidate == profile.tuning) return;
  bool kept = true;
  for (TuningRun& run : runs) {
    const Race race = run.race(candidate, profile.tuning, false);
    kept = kept && !race.lost();
    run.record(result.candidates, "measured costs", race, false);
  }
  if (!kept) return;
  for (TuneTrial& trial : result.candidates) trial.kept = true;
  profile.tuning = candidate;
  for (auto& [kind, tuning] : profile.kinds) tuning = with(tuning, measured, Concern::costs);
}

}  // namespace

TuneResult tune(Context& context, const std::vector<Workload>& workloads, const Tuning& measured,
                const TuneOptions& options) {
  const Stopwatch clock;
  ProfileState profile = starting_point(options.execution.profile, context.kernel_target());
  if (context.on_gpu()) profile.device = ProfileState::hardware_of(*context.gpu().device);
  TuneResult result;
  std::vector<TuningRun> runs;
  runs.reserve(workloads.size());
  for (const Workload& workload : workloads) runs.emplace_back(context, workload, options, clock, result);
  try_costs(runs, measured, profile, result);

  for (size_t i = 0; i < workloads.size(); ++i) {
    const double share = (options.seconds - clock.seconds()) / static_cast<double>(workloads.size() - i);
    const Tuning start = profile.for_kind(workloads[i].kind);
    profile.kinds[workloads[i].kind] = runs[i].improve(start, clock.seconds() + share);
    if (const TuneTrial& outcome = result.outcomes.back(); outcome.noise > kMostNoise) {
      context.warn(text("the machine is too noisy to tell small gains for ", outcome.job, " on ", outcome.kind,
                        ": equal runs differ by ", std::lround(100 * outcome.noise), "%"));
    }
  }
  result.profile = ProfileState::make(std::move(profile));
  return context.finish(std::move(result));
}

}  // namespace detail

TuneResult tune(const TuneOptions& options) {
  using namespace detail;
  Context context(options.execution, "tuning");
  if (options.job < TuneJob::kmeans_and_nearest || options.job > TuneJob::nearest)
    refuse_value("job", static_cast<int>(options.job), "which is no TuneJob");
  if (!(options.seconds >= 0 && options.seconds <= 1e9))
    refuse_value("seconds", options.seconds, "but must be from 0 to 1e9");
  if (options.batch < 0) refuse_value("batch", options.batch, "and cannot be negative");
  if (options.data.rows() != 0 && (options.k < 1 || options.k > 1 << 30))
    refuse_value("k", options.k, "but with data must be from 1 to 2^30");
  if (options.data.rows() != 0) check_shape("data", options.data);
  check_host_memory(context, "data", options.data.data());
  const Tuning measured =
      options.seconds > 0 && !context.on_gpu() ? measure_costs(context.target()) : context.kernel_target().tuning();
  return tune(context, workloads_for(options, context.on_gpu()), measured, options);
}

}  // namespace nearkit
