// Some queries as the screen takes them, with what turns their scores into proofs. docs/internals/proofs.md has those.
#pragma once

#include <limits>

#include "jobs/neighbors/base.h"

namespace nearkit::detail {

/// What rounding can do to one query's scores.
struct Tolerance {
  double shift = 0, allowance = 0;
  /// A row's true score is its key times 2^exponent, plus `offset`.
  int exponent = 0;
  double offset = 0;
  /// The share of the squared distance that is allowed for rounding, and the least score that a key can stand for.
  double relative = 0x1p-17, least = -1e200;

  /// The true score of a row with this key. It is kept finite, and beyond any float where it had to be.
  [[nodiscard]] double score_of(double key) const {
    return std::clamp(std::ldexp(key, exponent) + offset, least, 1e200);
  }

  /// Given that some row's true score is at most `worst`, no row that is as near has a score above this.
  [[nodiscard]] float limit(double worst) const {
    // Rounding to nearest never passes a float, so it loses no score that is within the limit.
    constexpr double kLargest = std::numeric_limits<float>::max();
    return static_cast<float>(std::clamp(worst + relative * std::abs(worst + shift) + allowance, -kLargest, kLargest));
  }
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

  /// The highest true score that the packed row `at` of this run can have.
  [[nodiscard]] double worst_case(int query, int64_t at, float score, const kernels::PanelRun& run) const {
    // The score took the slack off the row's norm, and the error of an 8-bit product in the row's favour.
    const double gap = panels_->norms()[at] * norm_gap_;
    const double steps =
        double{encoded_.residuals[query]} * run.largest_norm.value() + lengths_[query] * run.largest_residual.value();
    return gap < clamped_gap_ ? score + gap - 2 * steps * panels_->steps()[at] : HUGE_VAL;
  }

 private:
  const Panels* panels_ = nullptr;
  double norm_gap_ = 0;
  double clamped_gap_ = 0;  // A row with so large a gap may be other than it seems.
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
