// The calls that the tuner times.
#pragma once

#include <functional>

#include "nearkit/tune.h"
#include "runtime/tuning.h"

namespace nearkit::detail {

struct Workload {
  std::string_view job;  ///< "kmeans", "assign" or "nearest".
  ShapeKind kind;
  /// Makes its calls, and returns the seconds that they took. Throws if their bits differ from the first time's.
  std::function<double(const Execution&)> time;
};

/// Each takes a few hundredths of a second. The options' data must outlive them.
std::vector<Workload> workloads_for(const TuneOptions& options);

/// For a GPU, which has only schedules to choose among. They matter with many centers, and an upload would hide them.
std::vector<Workload> device_workloads_for(const TuneOptions& options);

}  // namespace nearkit::detail
