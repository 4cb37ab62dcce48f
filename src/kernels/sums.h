// The kernels of exact sums, and of the scan.
#pragma once

#include "kernels/screens.h"

namespace nearkit::detail::kernels {

/// Entry i counts times(i) times. `units` and `factor` are those of the limbs.
struct Summation {
  In<int32_t, 1> times;
  In<double, 1> weights, units;
  Scalar<double> factor;
};

/// The variant `bundle` has this many rows in an entry, and takes a multiple of this many columns.
constexpr int kBundle = 4, kBundleCols = 16;

/// The variants `single`, `move` and `bundle` have other kinds of entry, which generators/algorithms/sums.h lists.
struct Aggregate {
  static constexpr auto& kRows = table::aggregate;
  In<RowType, 2> rows;
  In<int32_t, 1> index, labels;
  Summation how;
  Scalar<int32_t> label_count;
  Out<int64_t, 3> sums;  // (col, limb, label)
  Out<int64_t, 1> counts;
};

/// Moves each row whose label is not the previous one, which is negative for none. `sums` has the rows' columns, and
/// then the rows that ever joined and minus those that left, both in limb 0, and the weights.
struct MoveRows {
  static constexpr auto& kRows = table::move_rows;
  static constexpr int64_t kJoined = 0, kLeft = 1, kWeight = 2, kMoreCols = 3;
  In<RowType, 2> rows;
  In<int32_t, 1> labels, previous;
  In<double, 1> weights;
  In<int32_t, 1> sizes;               // The rows of each problem of a stack. The rest of its run is padding.
  In<double, 2> units, weight_units;  // (limb, problem)
  Scalar<double> factor;
  Scalar<int32_t> label_count;
  Out<int64_t, 3> sums;  // (col, limb, label)
};

/// The differences screen on whole tiles of columns(row, col), and the sums of the first `count` rows by its labels.
struct AssignAggregate {
  static constexpr auto& kRows = table::assign_aggregate;
  In<float, 2> columns;
  Scalar<int32_t> count;
  In<float, 1> origin;
  Scalar<float> scale;
  NarrowRun centers;
  Rounding rounding;
  In<double, 1> units;
  BestCenters nearest;
  Out<int64_t, 3> sums;
  Out<int64_t, 1> counts;
};

/// The variant `single` counts every distance once.
struct Score {
  static constexpr auto& kRows = table::score;
  In<double, 1> distances;
  Summation how;
  Out<int64_t, 1> total;
};

struct Quotients {
  static constexpr auto& kRows = table::quotients;
  In<int64_t, 3> sums;
  In<int32_t, 1> index;
  In<double, 1> units, divisors_high, divisors_low;
  Out<double, 2> high, low;
};

/// The values fill whole blocks.
struct ScanTotals {
  static constexpr auto& kRows = table::scan_totals;
  In<RowType, 1> values;
  Out<RowType, 1> totals;
  Out<int64_t, 1> magnitudes;
};

struct ScanSums {
  static constexpr auto& kRows = table::scan_sums;
  In<RowType, 1> values, offsets;
  Out<RowType, 3> sums;  // (value, segment, block)
};

}  // namespace nearkit::detail::kernels
