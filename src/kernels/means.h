// The kernels that work on a fit's clusters, from their sums as MoveRows leaves them.
#pragma once

#include "kernels/kernel.h"

namespace nearkit::detail::kernels {

/// The variant `cosine` scales the means to length 1.
struct NextCenters {
  static constexpr auto& kRows = table::next_centers;
  In<int64_t, 3> sums;
  In<double, 2> units, weight_units;  // (limb, problem)
  In<double, 2> centers;
  Scalar<int32_t> weighted;
  Scalar<double> factor, least_length;
  Out<double, 1> masses, lengths;
  Out<double, 2> next;
};

/// The terms of the score, which are 0 for a cluster that was not touched, and what is counted with them.
struct LedgerTotals {
  double change, change_error, gain, gain_error;  // As in ScoreTracker.
  double squared_shift, touched, empty;
};

/// A cluster's row of the ledger. It was touched if its moves are not those of the previous ledger.
struct LedgerEntry {
  LedgerTotals terms;
  double mass, between, moves, rows;
};

struct KeepLedger {
  static constexpr auto& kRows = table::keep_ledger;
  In<int64_t, 3> sums;
  In<double, 1> masses;
  In<double, 2> next, centers;
  In<double, 2> points, previous;
  In<double, 1> roundings;  // A stack has one for each problem, as it has a point and totals.
  Scalar<int32_t> cosine;
  Out<double, 2> ledger;
  Out<double, 2> totals;
};

}  // namespace nearkit::detail::kernels
