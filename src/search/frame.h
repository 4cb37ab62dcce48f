// The coordinates that the screens work in: centered, so that an offset costs no precision, and scaled by a power
// of two, so that float32 can neither overflow nor underflow. The frame never affects a result.
#pragma once

#include <cmath>
#include <vector>

#include "data/dataset.h"

namespace nearkit::detail {

class Frame {
 public:
  explicit Frame(const Dataset& dataset);

  /// Neither moves nor scales, and keeps the slack and the margin.
  [[nodiscard]] Frame identity() const;

  [[nodiscard]] double scale() const { return scale_; }

  /// The scaled origin, in the type in which rows of this compute type are centered.
  [[nodiscard]] Array origin(ElementType rows) const {
    return rows == ElementType::float64 ? Array(origin64_) : Array(origin32_);
  }

  /// A coordinate of the origin before scaling. The points' type holds it.
  [[nodiscard]] double unscaled_origin(int64_t col) const { return origin64_[col] / scale_; }

  /// The relative rounding error of a float32 screen, and an absolute allowance on every distance for underflow
  /// and for the cosine formula. docs/exactness.md derives both.
  [[nodiscard]] float slack() const { return slack_; }
  [[nodiscard]] float margin() const { return static_cast<float>(margin_); }

  /// Bounds on a distance in this frame, from its square as float64 computes it between the points.
  [[nodiscard]] float lower(double square) const {
    return static_cast<float>(root(square) * (1 - 0x1p-20) - 3 * margin_);
  }
  [[nodiscard]] float upper(double square) const {
    return static_cast<float>((root(square) + 3 * margin_) * (1 + 0x1p-20));
  }

 private:
  [[nodiscard]] double root(double square) const { return std::sqrt(std::max(square, 0.0)) * scale_; }

  double scale_, margin_;
  float slack_;
  std::vector<double> origin64_;
  std::vector<float> origin32_;
};

}  // namespace nearkit::detail
