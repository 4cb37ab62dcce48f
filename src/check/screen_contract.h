// What a screen promises: bounds that hold, and that are no looser than its rounding and its stated error explain.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "check/setup.h"

namespace nearkit::check {

/// The driver scales coordinates to just below 2^40.
constexpr double kScale = 0x1p24;

/// What the pipeline of pairs has in place of infinity: above every score, and above every lower bound.
constexpr float kFar = 3e38F, kUnbounded = 0x1p62F;

/// The slack that the proofs of the bounds call for.
inline float slack_of(const Shape& shape) {
  const auto cols = static_cast<double>(shape.cols);
  return static_cast<float>((3 * cols + 16) * 0x1p-24 * (1 + cols * 0x1p-22));
}

/// An irregular margin is large enough that a kernel which drops it fails.
inline float margin_of(const Setup& s) { return s.irregular ? kScale / 64 : 0x1p-50F; }

/// Vectors as steps times integers.
struct Quantized {
  Tensor integers, steps, residuals;  // A residual is the distance to the true vector.
};

/// What an 8-bit screen is given in place of the true vectors.
struct ByteInputs {
  Quantized rows, centers;
  /// No center's integers are longer, and no center's residual is more of its steps.
  double largest_norm = 0, largest_residual = 0;
  /// The share by which the kernel is told more than those two, to cover the rounding of its error bound.
  double inflation = 0;
};

/// The values that a bound may take.
struct Interval {
  double least, most;

  /// Makes this the interval of the smaller of two bounds.
  void lower_to(const Interval& other) {
    least = std::min(least, other.least);
    most = std::min(most, other.most);
  }
};

struct ScreenContract {
  Tensor rows, centers;  // The true vectors in float32, with the rows in the order of the kernel's outputs.
  double margin = 0;     // How far the kernel is told that any distance may be off.
  double slack = 0;
  bool differences = false;  // Whether rounding goes with the distance, and not with the lengths of the two vectors.
  std::optional<ByteInputs> bytes{};
  /// For the 16-bit screen: the share of a score that the position replaces, and the largest squared length of a
  /// center.
  double key_rounding = 0, largest_center = 0;
  /// The least length that it gives a vector. The driver's margin covers that.
  double least_length = 0;

  /// The outputs of a nearest_* kernel.
  void compare_nearest(Tally& tally, const Tensor& position, const Tensor& upper, const Tensor& lower,
                       const Tensor& second) const;

  /// Calls visit(row, center, where the pair's lower bound may lie) for `padded` centers, of which those that only fill
  /// a panel must be out of reach.
  void for_lower_bounds(int64_t padded, const std::function<void(int64_t, int64_t, Interval)>& visit) const;

  void compare_lower_bounds(Tally& tally, int64_t padded, const std::function<double(int64_t, int64_t)>& lower) const;
};

double squared_length(const Tensor& vectors, int64_t row);

/// Of a square that rounding may have taken below 0.
inline double root(double x) { return std::sqrt(std::max(x, 0.0)); }

}  // namespace nearkit::check
