// The half of a Lloyd iteration that works on the clusters: their next centers, and the terms of the score. The
// operations and their order are those of HostIterations and ScoreTracker in src/jobs/kmeans/, so the bits are too.
#pragma once

#include "algorithms/distances.h"
#include "algorithms/exponential.h"
#include "algorithms/sums.h"

namespace nearkit::algorithms {

inline Expr row_count(const ImageParam& sums, const Expr& cols) {
  return small_to_float(sums(cols + kJoinedColumn, 0, row) + sums(cols + kLeftColumn, 0, row));
}

/// `sums` is as move_rows leaves it. The means are multiplied by `factor`, and a shorter one than `least_length` has no
/// direction.
struct MeanInputs {
  ImageParam sums, units, weight_units, centers;
  Expr weighted, factor, least_length;
  bool cosine;
};

/// masses(row) is a cluster's {mass, length of its mean}. A cluster without mass keeps its center in next(col, row).
struct NextCenters {
  Func mean{"mean"}, masses{"masses"}, next{"next"};
  LimbTotal weight, total;
  OrderedSums squares;  // Under cosine.
};

inline NextCenters next_centers(const MeanInputs& in) {
  NextCenters s;
  const Expr cols = extent(in.centers), owner = Runs{extent(in.centers, 1), extent(in.units, 1)}.problem_of(row);
  s.weight = limb_total([&](const Expr& which) { return in.sums(cols + kWeightColumn, which, row); },
                        {in.weight_units, owner}, extent(in.weight_units) - 1, {row});
  s.total = limb_total([&](const Expr& which) { return in.sums(col, which, row); }, {in.units, owner},
                       extent(in.units) - 1, {col, row});
  const DoubleDouble summed = quotient(s.weight.value, {f64(1), f64(0)});
  const Expr weight = select(in.weighted, summed.high, row_count(in.sums, cols));
  const DoubleDouble divisor{select(weight > 0, weight, 1), select(in.weighted, summed.low, 0)};
  s.mean(col, row) = strict_float(quotient(s.total.value, divisor).high * in.factor);

  Expr value = s.mean(col, row);
  if (in.cosine) {
    s.squares =
        ordered_sums([&](const Expr& j) { return std::vector{s.mean(j, row) * s.mean(j, row)}; }, cols, 8, {row});
    const Expr length = sqrt(s.squares.totals[0]);
    s.masses(row) = {select(length >= in.least_length, strict_float(weight * length), 0), length};
    value = strict_float(value / s.masses(row)[1]);
  } else {
    s.masses(row) = {weight, f64(1)};
  }
  s.next(col, row) = select(s.masses(row)[0] > 0, value, in.centers(col, row));
  return s;
}

/// A ledger has these numbers for each cluster. src/kernels/means.h says what they mean.
enum LedgerField {
  kChange,
  kChangeError,
  kGain,
  kGainError,
  kShift,
  kTouched,
  kEmpty,
  kSummedFields,
  kMass = kSummedFields,
  kBetween,
  kMoves,
  kRowCount,
  kLedgerFields
};

struct LedgerInputs {
  ImageParam sums, masses, next, centers, points, previous, roundings;
  Expr cosine;
  int lanes;
};

/// totals(field, problem) adds up ledger(field, row) from the problem's first cluster to its last.
struct Ledger {
  Func ledger{"ledger"}, running{"running"}, totals{"totals"};
  OrderedSums squares;
  RDom clusters;
};

inline Ledger keep_ledger(const LedgerInputs& in) {
  const Runs runs{extent(in.masses), extent(in.roundings)};
  Ledger s{.squares = {}, .clusters = RDom(0, runs.each)};
  const Expr cols = extent(in.centers), mass = in.masses(row);
  // A GPU's last block may ask for rows past the end.
  const Expr owner = runs.problem_of(min(row, runs.total - 1)), rounding = in.roundings(owner);
  const auto column = [&](const Expr& j) {
    return std::vector{squared_difference(in.next(j, row), in.centers(j, row)),
                       squared_difference(in.next(j, row), in.points(j, owner))};
  };
  s.squares = ordered_sums(column, cols, in.lanes, {row});
  const Expr moves = small_to_float(in.sums(cols + kJoinedColumn, 0, row) - in.sums(cols + kLeftColumn, 0, row));
  const Expr touched = moves != in.previous(int{kMoves}, row);
  // A square can underflow, and that must not pass for standing still.
  const Expr shift = reinterpret<double>(max(reinterpret<int64_t>(s.squares.totals[0]), 1));
  const Expr between = select(in.cosine, mass, strict_float(mass * s.squares.totals[1]));
  const Expr gain = strict_float(mass * shift * select(in.cosine, f64(0.5f), f64(1)));
  const auto error = [&](const Expr& term, const Expr& its_mass) {
    const Expr root = sqrt(strict_float(term * its_mass));
    return strict_float(power_of_two(-51) * term + rounding * (2 * root + its_mass * rounding));
  };
  const Expr old_between = in.previous(int{kBetween}, row);
  const Expr change_error = strict_float(error(old_between, in.previous(int{kMass}, row)) + error(between, mass));

  std::vector<Expr> fields{strict_float(old_between - between), change_error, gain, error(gain, mass), shift, f64(1)};
  for (Expr& field : fields) field = select(touched, field, 0);
  fields.insert(fields.end(), {f64(mass == 0), mass, between, moves, row_count(in.sums, cols)});
  s.ledger(col, row) = mux(col, fields);
  const Expr cluster = unsafe_promise_clamped(problem * runs.each + s.clusters, 0, runs.total - 1);
  s.running(col, problem) = f64(0);
  s.running(col, problem) = strict_float(s.running(col, problem) + s.ledger(col, cluster));
  s.totals(col, problem) = s.running(col, problem);
  return s;
}

}  // namespace nearkit::algorithms
