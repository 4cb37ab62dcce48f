// Problems that a device fits at once. Their rows follow each other in equal runs, each filled up with copies of its
// first row.
#pragma once

#include "data/dataset.h"
#include "runtime/device/array.h"

namespace nearkit::detail {

class Stack {
 public:
  /// They are checked, have one metric, width and compute type, and all have weights or none. They must outlive it.
  Stack(Context& context, std::span<const Dataset> datasets);

  /// Writes all the runs, in the compute type.
  void write(Target target, const DeviceArray& room) const;

  std::span<const Dataset> problems;
  int64_t run;  // Whole panels of rows.

  /// The outline of all the runs, with the problems' scaled weights.
  [[nodiscard]] const Dataset& whole() const { return whole_; }

 private:
  std::vector<double> weights_;
  Dataset whole_;
};

}  // namespace nearkit::detail
