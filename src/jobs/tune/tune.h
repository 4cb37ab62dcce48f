// The tuner, and the calls that it times.
#pragma once

#include <functional>

#include "nearkit/tune.h"
#include "runtime/context.h"

namespace nearkit::detail {

struct Workload {
  std::string_view job;  ///< "kmeans", "assign" or "nearest".
  ShapeKind kind;
  /// Makes its calls, and returns the seconds that they took. Throws if their bits differ from the first time's.
  std::function<double(const Execution&)> time;
};

/// Each takes a few hundredths of a second. The options' data must outlive them.
std::vector<Workload> workloads_for(const TuneOptions& options, bool on_gpu);

/// nearkit::tune, on given workloads. `measured` has the costs of this machine.
TuneResult tune(Context& context, const std::vector<Workload>& workloads, const Tuning& measured,
                const TuneOptions& options);

/// The target's tuning, with the costs that its kernels have on this machine. Takes about half a second.
Tuning measure_costs(Target target);

}  // namespace nearkit::detail
