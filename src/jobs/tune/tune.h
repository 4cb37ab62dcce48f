#pragma once

#include "jobs/tune/workloads.h"
#include "runtime/context.h"

namespace nearkit::detail {

/// nearkit::tune, on given workloads. `measured` has the costs of this machine.
TuneResult tune(Context& context, const std::vector<Workload>& workloads, const Tuning& measured,
                const TuneOptions& options);

/// The target's tuning, with the costs that its kernels have on this machine. Takes about half a second.
Tuning measure_costs(Target target);

}  // namespace nearkit::detail
