#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nearkit/execution.h"
#include "nearkit/matrix.h"

namespace nearkit {

struct AggregateOptions {
  /// A weight of at least 0 for each row. None means 1 each.
  VectorView weights{};
  Execution execution{};
};

struct AggregateResult {
  Matrix<double> sums;          ///< For each label, the sum of weight * row.
  std::vector<double> weights;  ///< For each label, the sum of the weights.
  std::vector<int64_t> counts;  ///< For each label, the number of rows.
  std::string target;           ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Adds up the rows of each label. Labels are integers from 0 to k - 1; any other is an error.
/// The sums are formed exactly and rounded once, so the order of the rows does not matter. Only a value or a weight
/// below about 2^-800 times the largest may lose digits.
AggregateResult aggregate(const MatrixView& data, const VectorView& labels, int64_t k,
                          const AggregateOptions& options = {});

}  // namespace nearkit
