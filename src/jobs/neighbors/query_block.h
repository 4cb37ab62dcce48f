// Some queries as the screen takes them, with what turns their scores into proofs. docs/internals/proofs.md has those.
#pragma once

#include "jobs/neighbors/base.h"

namespace nearkit::detail {

/// What rounding can do to one query's scores.
struct Tolerance {
  double shift = 0, allowance = 0;
  /// A row's true score is its key times 2^exponent, plus `offset`.
  int exponent = 0;
  double offset = 0;

  /// The true score of a row with this key. It is kept finite, and beyond any float where it had to be.
  [[nodiscard]] double score_of(double key) const {
    return std::clamp(std::ldexp(key, exponent) + offset, -1e200, 1e200);
  }

  /// Given that some row's true score is at most `worst`, no row that is as near has a score above this.
  [[nodiscard]] double limit(double worst) const { return worst + 0x1p-17 * std::abs(worst + shift) + allowance; }
};

class QueryBlock {
 public:
  /// Encodes the queries of the block for this packed range.
  void load(Target host, const Base& base, const PackedBase& packed, const Dataset& queries, const Block& block);

  /// `count` queries from `first` on.
  [[nodiscard]] kernels::ListedRows listed(int first, int count) const {
    return encoded_.listed(type_, padded_, first, count, all_rows(count));
  }

  [[nodiscard]] const Tolerance& tolerance(int query) const { return tolerances_[query]; }

  /// The squared length of a query in the frame.
  [[nodiscard]] float norm(int query) const { return encoded_.norms[query]; }

  /// The bound on the error of an 8-bit product with any of these rows of the base, in that row's steps.
  [[nodiscard]] double doubt(int query, const kernels::PanelRun& run) const {
    return double{encoded_.residuals[query]} * run.largest_norm.value() +
           lengths_[query] * run.largest_residual.value();
  }

 private:
  ElementType type_ = ElementType::uint8;
  int64_t padded_ = 0;
  EncodedRows encoded_;
  Vector<Tolerance> tolerances_;
  Vector<double> lengths_;
  Storage<double> tile_;
  RowScratch rows_;
  Encoder::Scratch encoder_;
};

}  // namespace nearkit::detail
