#include "cli/tuner.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "check/table_row.h"
#include "nearkit/error.h"

namespace nearkit::cli {

using detail::Tuning;

Tuner::Tuner(std::vector<Workload> workloads, Execution execution, detail::Target target, double seconds)
    : workloads_(std::move(workloads)),
      execution_(std::move(execution)),
      progress_(std::exchange(execution_.progress, {})),
      target_(target),
      seconds_(seconds) {
  execution_.profile = {};
  for (const Workload& workload : workloads_) hashes_.push_back(workload.run(execution_));
}

double Tuner::time(size_t workload, const Tuning& tuning) {
  if (progress_) {
    progress_(
        {"tuning", static_cast<int64_t>(std::min(clock_.seconds(), seconds_)), static_cast<int64_t>(seconds_) + 1});
  }
  execution_.profile = detail::ProfileState::make(target_, tuning);
  const Stopwatch stopwatch;
  const size_t hash = workloads_[workload].run(execution_);
  const double seconds = stopwatch.seconds();
  if (hash != hashes_[workload]) throw Error("a result changed with the tuning, which is a fault; try 'nearkit check'");
  return seconds;
}

double Tuner::compare(const Tuning& a, const Tuning& b, std::string_view job, int turns) {
  double logs = 0, count = 0;
  for (size_t i = 0; i < workloads_.size(); ++i) {
    if (workloads_[i].job != job) continue;
    double with_a = HUGE_VAL, with_b = HUGE_VAL;
    for (int turn = 0; turn < turns; ++turn) {
      with_a = std::min(with_a, time(i, a));
      with_b = std::min(with_b, time(i, b));
    }
    logs += std::log(with_a / with_b);
    ++count;
  }
  return std::exp(logs / count);
}

bool Tuner::adopt_if_faster(Tuning& tuning, const Tuning& candidate, std::string_view job) {
  if (clock_.seconds() > seconds_) return false;
  ++candidates_;
  // Most candidates lose the first trial. The others have to win twice more, which noise rarely does.
  for (const auto& [turns, bar] : {std::pair{1, 0.99}, {2, 0.98}, {3, 0.98}}) {
    if (compare(candidate, tuning, job, turns) > bar) return false;
  }
  tuning = candidate;
  return true;
}

bool Tuner::try_schedules(Tuning& tuning) {
  std::set<std::pair<std::string, std::string>> schedules;
  for (const check::TableRow& row : check::table_rows()) {
    if (!row.row().group.empty() && row.serves(target_)) schedules.emplace(row.row().group, row.row().alternative);
  }
  bool changed = false;
  for (const auto& [group, alternative] : schedules) {
    Tuning candidate = tuning;
    candidate.schedules.erase(group);
    if (!alternative.empty()) candidate.schedules[group] = alternative;
    if (candidate.schedules == tuning.schedules) continue;
    changed |= adopt_if_faster(tuning, candidate, group.starts_with("neighbor") ? "nearest" : "kmeans");
  }
  return changed;
}

bool Tuner::try_parameter(Tuning& tuning, const detail::TuningParameter& parameter) {
  const auto try_value = [&](int64_t value) {
    Tuning candidate = tuning;
    candidate.*parameter.value = std::clamp(value, parameter.least, parameter.most);
    return candidate.*parameter.value != tuning.*parameter.value && adopt_if_faster(tuning, candidate, parameter.job);
  };
  const int64_t start = tuning.*parameter.value;
  try_value(detail::default_tuning(target_.index).*parameter.value);
  while (try_value(tuning.*parameter.value * 2)) continue;
  while (tuning.*parameter.value <= start && try_value(tuning.*parameter.value / 2)) continue;
  return tuning.*parameter.value != start;
}

Tuning Tuner::improve(Tuning tuning) {
  // A poor start may need many changes before any one of them shows, so all of a job's defaults are tried at once.
  for (const std::string_view job : {"kmeans", "nearest"}) {
    Tuning candidate = tuning;
    bool differs = false;
    for (const detail::TuningParameter& parameter : detail::tuning_parameters()) {
      const int64_t value = detail::default_tuning(target_.index).*parameter.value;
      if (parameter.job == job) differs |= std::exchange(candidate.*parameter.value, value) != value;
    }
    if (differs) adopt_if_faster(tuning, candidate, job);
  }
  for (bool changed = true; changed;) {
    changed = try_schedules(tuning);
    for (const detail::TuningParameter& parameter : detail::tuning_parameters())
      changed |= try_parameter(tuning, parameter);
  }
  return tuning;
}

}  // namespace nearkit::cli
