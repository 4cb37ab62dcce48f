// nearkit's algorithms and CPU schedules, for an application's own Halide pipelines. Link nearkit::halide.
// Dimensions go innermost first, so a row-major matrix is rows(col, row). docs/guides/halide.md has the guarantees.
// What this file declares is public. The headers that it includes are not.
#pragma once

#include "algorithms/scan.h"
#include "schedules/cpu/argmin.h"
#include "schedules/cpu/scan.h"

namespace nearkit::halide {

/// Each row's nearest center by squared distance, and the lowest index on a tie. The arithmetic is in the centers'
/// type if that is float32 or float64, and otherwise in int32.
///
///   label(site...), distance(site...)   The results. Either may be used alone.
///   values(col, site...)                The rows, in the type of the arithmetic.
///   squares(site..., center)            The distances. Its update runs over the RDom `cols`.
///   best(site...)                       The running minimum. Its update runs over the RDom `centers`.
class Argmin : public algorithms::Argmin {
 public:
  /// Takes rows(col, site...) and centers(col, center). `site` is the Vars that pick a row, such as {x, y}.
  Argmin(const Func& row_values, const Func& center_values, const Expr& col_count, const Expr& k,
         const std::vector<Var>& site)
      : algorithms::Argmin(algorithms::argmin(row_values, center_values, col_count, k, site)) {}

  /// Computes all the stages within vectors of `consumer`, whose first dimension is the first of `site`. That dimension
  /// of the rows is read in whole tiles, so give it a boundary condition.
  void schedule(const Func& consumer, const Target& target) { cpu::schedule(*this, consumer, target); }
};

/// sums(i) = values(0) + ... + values(i), for i below `count`. The values are int64 or float64.
class Scan {
 public:
  Func sums{"scan"};

  Scan(const Func& values, const Expr& count) {
    Func padded("padded");
    padded(row) = select(row < count, likely(values(min(likely(row), count - 1))), 0);
    totals_ = algorithms::scan_totals(padded);
    const RDom later(1, (count - 1) / kBlock);
    offsets_(block) = cast(values.type(), 0);
    offsets_(later) = algorithms::scan_add(offsets_(later - 1), totals_.totals(later - 1)[0]);
    blocks_ = algorithms::scan_sums(padded, offsets_);
    sums(row) = blocks_.sums(row % kSegment, row / kSegment % kSegment, row / kBlock);
  }

  /// Computes `sums` at the root, from 0 on.
  void schedule(const Target& target) {
    totals_.totals.compute_root();
    cpu::schedule(totals_, totals_.totals, target);
    offsets_.compute_root().store_in(MemoryType::Stack);
    sums.compute_root().split(row, block, row, kBlock, TailStrategy::GuardWithIf);
    blocks_.sums.compute_at(sums, block).bound(lane, 0, kSegment).bound(algorithms::segment, 0, kSegment);
    cpu::schedule(blocks_, blocks_.sums, target);
    sums.split(row, cpu::tile, row, kSegment).vectorize(row, cpu::vector_lanes(target, Int(64)));
  }

 private:
  static constexpr int kSegment = algorithms::kScanSegment, kBlock = kSegment * kSegment;

  algorithms::ScanTotals totals_;
  algorithms::ScanSums blocks_;
  Func offsets_{"offsets"};
};

/// sums(col, label) and counts(label) of the rows below `count`. Integers are summed in int64, and floats in float64 in
/// the order of the rows. A row whose label is outside 0 to k - 1 is left out.
class Aggregate {
 public:
  Func sums{"sums"}, counts{"counts"};
  RDom rows;  ///< What both updates run over.

  /// Takes rows(col, row) and int32 labels(row).
  Aggregate(const Func& row_values, const Func& labels, const Expr& count, const Expr& k) : rows(0, count) {
    const Expr given = labels(rows), label = clamp(given, 0, k - 1);
    rows.where(given >= 0 && given < k);
    const Expr x = cast(row_values.type().is_float() ? Float(64) : Int(64), row_values(col, rows));
    sums(col, center) = cast(x.type(), 0);
    sums(col, label) = x.type().is_float() ? strict_float(sums(col, label) + x) : sums(col, label) + x;
    counts(center) = cast<int64_t>(0);
    counts(label) += cast<int64_t>(1);
  }

  /// Computes both at the root. Columns lie in the lanes, so rows with the same label never meet within a vector.
  void schedule(const Target& target) {
    const int lanes = cpu::vector_lanes(target, Int(64));
    sums.compute_root().update().reorder(col, rows).vectorize(col, lanes, TailStrategy::GuardWithIf);
    counts.compute_root();
  }
};

}  // namespace nearkit::halide
