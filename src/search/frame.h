// The coordinates that the screens work in: centered, so that an offset costs no precision, and scaled by a power
// of two, so that float32 can neither overflow nor underflow. The frame never affects a result.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "data/dataset.h"
#include "kernels/prepare.h"
#include "kernels/screens.h"

namespace nearkit::detail {

class Frame {
 public:
  /// A few values of absurd size would leave all the others too small to tell apart. If `may_clamp`, the scale then
  /// suits the others, and the screens see those few clamped. That only shortens distances, so lower bounds still hold.
  Frame(const Dataset& dataset, bool may_clamp);

  /// Coordinates are clamped to this.
  static constexpr double kLimit = 0x1p50;
  [[nodiscard]] bool clamps() const { return clamps_; }

  /// Withdraws those of a screen's upper bounds that may belong to a clamped row or center.
  void correct(std::span<float> upper) const {
    if (clamps_) std::ranges::replace_if(upper, [](float bound) { return bound >= kLeastClamped; }, kUnbounded);
  }

  /// The least of those, for a kernel that does the same.
  [[nodiscard]] float clamped_from() const { return clamps_ ? kLeastClamped : kUnbounded; }

  /// Neither moves nor scales, and keeps the slack and the margin.
  [[nodiscard]] Frame identity() const;

  [[nodiscard]] double scale() const { return scale_; }

  /// Whether rows of this compute type can be centered as they are. A frame made for float32 serves them all.
  [[nodiscard]] bool serves(ElementType rows) const { return in_float32_ || rows == ElementType::float64; }

  /// For rows of this compute type.
  [[nodiscard]] kernels::Centering centering(ElementType rows) const {
    return {rows == ElementType::float64 ? Array(origin64_) : Array(origin32_), scale_, kLimit / scale_};
  }

  /// A coordinate of the origin before scaling. The points' type holds it.
  [[nodiscard]] double unscaled_origin(int64_t col) const { return origin64_[col] / scale_; }

  /// The relative rounding error of a float32 screen, and an absolute allowance on every distance for underflow
  /// and for the cosine formula. docs/internals/proofs.md derives both.
  [[nodiscard]] float slack() const { return slack_; }
  [[nodiscard]] float margin() const { return static_cast<float>(margin_); }
  [[nodiscard]] kernels::Rounding rounding() const { return {slack(), margin()}; }

  /// The same with 16-bit integers for the rows, the centers or both.
  [[nodiscard]] kernels::Rounding int16_rounding() const {
    return {slack() + std::sqrt(static_cast<float>(origin32_.size())) / 31000, margin()};
  }

  /// Bounds on a distance in this frame, from its square as float64 computes it between the points.
  [[nodiscard]] float lower(double square) const {
    return static_cast<float>(std::min<double>(root(square) * (1 - 0x1p-20) - 3 * margin_, kUnbounded / 2));
  }
  [[nodiscard]] float upper(double square) const {
    return static_cast<float>(std::min<double>((root(square) + 3 * margin_) * (1 + 0x1p-20), kUnbounded));
  }

 private:
  /// Stands for an infinite upper bound, as it is above every lower bound.
  static constexpr float kUnbounded = 0x1p62F;
  /// Every screen allows 2^-22 of a row's length for rounding, so it gives a clamped row no lower upper bound than
  /// this.
  static constexpr float kLeastClamped = 0x1p27F;

  [[nodiscard]] double root(double square) const { return std::sqrt(std::max(square, 0.0)) * scale_; }

  double scale_, margin_;
  float slack_;
  bool clamps_ = false, in_float32_;
  Vector<double> origin64_;
  Vector<float> origin32_;
};

}  // namespace nearkit::detail
