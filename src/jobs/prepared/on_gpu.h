// What the prepared kernels do on a GPU. They reach it through one symbol, so that a program that links no GPU target
// can leave all of it out: the linker's --wrap then puts an empty table in its place.
#pragma once

#include "data/dataset.h"
#include "jobs/prepared/totals.h"
#include "runtime/device/array.h"

namespace nearkit::detail {

/// An assigner's centers, which go up in its first run after they were set.
struct CentersOnGpu {
  Matrix<double> values;
  DeviceArray copy;
};

struct PreparedOnGpu {
  /// The distances may be null. `centers` are checked, and `kept` is empty or holds their values.
  void (*assign)(Context&, const MatrixView& data, const Dataset& centers, CentersOnGpu& kept, int32_t* labels,
                 double* distances);
  /// Adds rows that lie on the device to empty totals. Returns false for those that the host has to add or to refuse.
  bool (*add)(Context&, const MatrixView& data, const int32_t* labels, const MatrixView& weights, Totals& totals);
  void (*scan_integers)(Context&, const VectorView& values, std::span<int64_t> sums);
  void (*scan_reals)(Context&, const VectorView& values, std::span<double> sums);
};

extern "C" const PreparedOnGpu nearkit_prepared_on_gpu;

}  // namespace nearkit::detail
