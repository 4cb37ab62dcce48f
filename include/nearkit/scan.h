#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "nearkit/execution.h"
#include "nearkit/matrix.h"

namespace nearkit {

struct ScanOptions {
  Execution execution{};
};

struct ScanResult {
  std::string target;  ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Writes values[0] + ... + values[i] to sums[i], for integers. A sum outside int64 is an error.
/// `sums` has the size of `values` and does not overlap it. After an error its contents are unspecified.
ScanResult inclusive_scan(const VectorView& values, std::span<int64_t> sums, const ScanOptions& options = {});

/// The same in float64, for values of any type. The order of the additions depends on the position alone.
ScanResult inclusive_scan(const VectorView& values, std::span<double> sums, const ScanOptions& options = {});

}  // namespace nearkit
