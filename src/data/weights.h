// The caller's row weights, checked, and scaled by a power of two so that the largest is below 2.
#pragma once

#include <span>

#include "data/range.h"
#include "data/rows.h"
#include "runtime/context.h"

namespace nearkit::detail {

class Weights {
 public:
  /// A default view gives every row the weight 1.
  Weights(Context& context, const VectorView& weights, int64_t rows);

  [[nodiscard]] bool given() const { return rows_.count() > 0; }
  [[nodiscard]] const Range& range() const { return range_; }

  /// A scaled weight times 2^exponent() is the caller's.
  [[nodiscard]] int exponent() const { return exponent_; }

  /// The scaled weights of the rows begin + picks[i]. Finite values follow them up to a multiple of kRowPadding.
  std::span<const double> gather(int64_t begin, Picks picks, Storage<double>& scratch) const;

 private:
  Rows rows_;
  Range range_{1, 0};
  int exponent_ = 0;
};

}  // namespace nearkit::detail
