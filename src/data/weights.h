// The caller's row weights, checked, and scaled by a power of two so that the largest is below 2.
#pragma once

#include <span>

#include "data/range.h"
#include "data/rows.h"
#include "runtime/context.h"

namespace nearkit::detail {

class Weights {
 public:
  /// Every row has the weight 1, as it has with an empty view.
  Weights() = default;
  Weights(Context& context, const VectorView& weights, int64_t rows);

  /// The same for weights that need no check.
  Weights(Context& context, const VectorView& valid);

  [[nodiscard]] bool given() const { return given_; }
  [[nodiscard]] const Range& range() const { return range_; }

  /// Of the caller's own values.
  [[nodiscard]] const Range& unscaled_range() const { return unscaled_range_; }

  /// Scales them as some of the weights that have this range, even if there are none here.
  void scale_for(const Range& all);

  /// The weights of `count` rows from `begin` on, at the same scale.
  [[nodiscard]] Weights part(int64_t begin, int64_t count) const;

  /// Other weights at the same scale, such as these in another order. They come unscaled.
  [[nodiscard]] Weights with_values(const VectorView& values) const;
  [[nodiscard]] const MatrixView& values() const { return values_; }

  /// A scaled weight times 2^exponent() is the caller's.
  [[nodiscard]] int exponent() const { return exponent_; }

  /// The scaled weights of the rows begin + picks[i]. Finite values follow them up to a multiple of kRowPadding.
  std::span<const double> gather(int64_t begin, Indices picks, Storage<double>& scratch) const;

 private:
  MatrixView values_;
  bool given_ = false;
  Range range_{1, 0}, unscaled_range_;
  int exponent_ = 0;
};

}  // namespace nearkit::detail
