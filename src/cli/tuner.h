// Changes one parameter at a time, and keeps a change only if it wins when timed in turns with the best so far.
#pragma once

#include "cli/stopwatch.h"
#include "cli/tune_workloads.h"
#include "runtime/profile.h"

namespace nearkit::cli {

class Tuner {
 public:
  /// Runs each workload once, for the bits that every later run has to give.
  Tuner(std::vector<Workload> workloads, Execution execution, detail::Target target, double seconds);

  /// Stops when a whole round changes nothing, or when the time is up.
  detail::Tuning improve(detail::Tuning tuning);

  /// The time with `a` over the time with `b`: the geometric mean over a job's workloads of their best times.
  double compare(const detail::Tuning& a, const detail::Tuning& b, std::string_view job, int turns);

  [[nodiscard]] int64_t candidates() const { return candidates_; }

 private:
  bool adopt_if_faster(detail::Tuning& tuning, const detail::Tuning& candidate, std::string_view job);
  bool try_schedules(detail::Tuning& tuning);
  bool try_parameter(detail::Tuning& tuning, const detail::TuningParameter& parameter);
  double time(size_t workload, const detail::Tuning& tuning);

  std::vector<Workload> workloads_;
  std::vector<size_t> hashes_;
  Execution execution_;
  std::function<bool(const Progress&)> progress_;
  detail::Target target_;
  double seconds_;
  Stopwatch clock_;
  int64_t candidates_ = 0;
};

}  // namespace nearkit::cli
