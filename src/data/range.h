// The binary digits that a set of values occupies, which decides the limbs of their sums.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/kernel.h"

namespace nearkit::detail {

struct Range {
  double largest = 0;  // No magnitude is larger. Infinite when a value is not finite.
  int finest = 1023;   // Every value is a multiple of 2^finest.

  /// Every magnitude is below 2^top().
  [[nodiscard]] int top() const { return largest > 0 ? std::ilogb(largest) + 1 : 0; }

  void include(const Range& other) {
    largest = std::max(largest, other.largest);
    finest = std::min(finest, other.finest);
  }
};

/// The range of a float32 or float64 vector or matrix.
Range range_of(Target target, Array values);

}  // namespace nearkit::detail
