// Rules out the points that are no neighbour of any query in a box.
//
// Take any k points, and around each corner of the box the ball that just holds them. The difference of two squared
// distances is linear in the query, so a point outside all the balls is farther than those k from everywhere in the
// box. With the k nearest to the center c, the balls lie within d_k(c) + 2h of it, for a half-diagonal h. They are
// much tighter than that, above all for a box far from the points.
#pragma once

#include "tree/records.h"

namespace nearkit::detail {

template <int D>
struct Corners {
  static constexpr int kCount = 1 << D;

  Box<D> box;
  std::array<double, kCount> radii{};  // Squared.

  [[nodiscard]] Point<D> corner(int number) const {
    Point<D> at;
    for (int d = 0; d < D; ++d) at[d] = (number >> d & 1) != 0 ? box.high[d] : box.low[d];
    return at;
  }

  void hold(const Point<D>& at) {
    for (int c = 0; c < kCount; ++c) radii[c] = std::max(radii[c], squared_distance(corner(c), at));
  }

  /// Covers the rounding of every distance involved, each within 5 * 2^-53 of itself or a few subnormal steps.
  /// Returns a distance within which every query in the box has the points that are held.
  double widen() {
    const double largest = *std::max_element(radii.begin(), radii.end()), slack = largest * 0x1p-48 + 0x1p-1020;
    for (double& radius : radii) radius += slack;
    return largest + slack;
  }

  /// Above 0 for a point that is ruled out.
  [[nodiscard]] double excess(const Point<D>& at) const {
    double least = squared_distance(corner(0), at) - radii[0];
    for (int c = 1; c < kCount; ++c) least = std::min(least, squared_distance(corner(c), at) - radii[c]);
    return least;
  }

  [[nodiscard]] bool touches(const Box<D>& other) const {
    double least = other.distance(corner(0)) - radii[0];
    for (int c = 1; c < kCount; ++c) least = std::min(least, other.distance(corner(c)) - radii[c]);
    return least <= 0;
  }
};

}  // namespace nearkit::detail
