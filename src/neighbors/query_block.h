// Some queries as the screen takes them, with what turns their scores into proofs. docs/exactness.md has those.
#pragma once

#include <vector>

#include "neighbors/base.h"

namespace nearkit::detail {

/// What rounding can do to one query's scores.
struct Tolerance {
  double shift = 0, allowance = 0;

  /// Given that some row's true score is at most `worst`, no row that is as near has a score above this.
  [[nodiscard]] double limit(double worst) const { return worst + 0x1p-17 * std::abs(worst + shift) + allowance; }
};

class QueryBlock {
 public:
  /// Encodes the queries of the block for this slab.
  void load(Target host, const Base& base, const Slab& slab, const Dataset& queries, const Block& block);

  /// The kernel's first arguments, for `count` queries from `first` on.
  struct Arguments {
    Array rows, index, norms, steps, residuals;
  };
  [[nodiscard]] Arguments arguments(int first, int count) const;

  [[nodiscard]] const Tolerance& tolerance(int query) const { return tolerances_[query]; }

  /// The bound on the error of an 8-bit product with any of these rows of the base, in that row's steps.
  [[nodiscard]] double doubt(int query, const Spread& spread) const {
    return double{encoded_.residuals[query]} * spread.longest + lengths_[query] * spread.roughest;
  }

 private:
  ElementType type_ = ElementType::uint8;
  int64_t padded_ = 0;
  EncodedRows encoded_;
  std::vector<Tolerance> tolerances_;
  std::vector<double> lengths_;
  Storage<double> tile_;
  RowScratch rows_;
  Encoder::Scratch encoder_;
};

}  // namespace nearkit::detail
