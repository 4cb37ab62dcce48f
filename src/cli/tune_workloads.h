// The calls that `nearkit tune` times.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "nearkit/execution.h"
#include "nearkit/matrix.h"

namespace nearkit::cli {

struct Workload {
  std::string_view job;  ///< As in TuningParameter.
  /// Makes the call, and returns a hash of its result's bits.
  std::function<size_t(const Execution&)> run;
};

/// Shapes that between them reach every method, each in about a tenth of a second.
std::vector<Workload> standard_workloads();

/// k-means and neighbours on as many of the first rows as keep a call that short. The rows must outlive the result.
std::vector<Workload> workloads_on(const MatrixView& data, int64_t k);

}  // namespace nearkit::cli
