// Points of two or three dimensions, and the cuts that sort both the known points and the queries by place.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/context.h"

namespace nearkit::detail {

template <int D>
using Point = std::array<double, D>;

/// The float64 distance of docs/exactness.md.
template <size_t D>
double squared_distance(const std::array<double, D>& a, const std::array<double, D>& b) {
  double sum = (a[0] - b[0]) * (a[0] - b[0]);
  for (size_t d = 1; d < D; ++d) sum += (a[d] - b[d]) * (a[d] - b[d]);
  return sum;
}

template <int D>
struct Record {
  Point<D> at;
  int64_t index;
};

template <int D>
struct Box {
  Point<D> low, high;

  static Box around(std::span<const Record<D>> records) {
    Box box{records[0].at, records[0].at};
    for (const Record<D>& record : records) box.include({record.at, record.at});
    return box;
  }

  void include(const Box& other) {
    for (int d = 0; d < D; ++d) {
      low[d] = std::min(low[d], other.low[d]);
      high[d] = std::max(high[d], other.high[d]);
    }
  }

  [[nodiscard]] Point<D> center() const {
    Point<D> at;
    for (int d = 0; d < D; ++d) at[d] = (low[d] + high[d]) / 2;
    return at;
  }

  [[nodiscard]] int longest_side() const {
    int axis = 0;
    for (int d = 1; d < D; ++d) axis = high[d] - low[d] > high[axis] - low[axis] ? d : axis;
    return axis;
  }

  /// Rounding is monotonic, so no pair of points from the two boxes has a smaller float64 distance.
  [[nodiscard]] double distance(const Box& other) const {
    Point<D> own, theirs;
    for (int d = 0; d < D; ++d) {
      own[d] = std::min(std::max(other.low[d], low[d]), high[d]);
      theirs[d] = std::min(std::max(own[d], other.low[d]), other.high[d]);
    }
    return squared_distance(own, theirs);
  }

  [[nodiscard]] double distance(const Point<D>& at) const {
    Point<D> nearest;
    for (int d = 0; d < D; ++d) nearest[d] = std::min(std::max(at[d], low[d]), high[d]);
    return squared_distance(nearest, at);
  }
};

/// Moves the records on one side of a plane to the front, and returns how many they are. Equal points stay together,
/// so the result is 0 when all are equal. `depth` counts the cuts before this one.
template <int D>
size_t cut(std::span<Record<D>> records, int depth);

/// A run of records, and where it was cut, the place of its two adjacent children.
struct Piece {
  int32_t begin = 0, end = 0, children = 0, depth = 0;
};

/// Cuts on all threads until the pieces have at most `grain` records, or only equal ones. The whole comes first.
template <int D>
std::vector<Piece> cut_up(Context& context, std::span<Record<D>> records, int grain);

}  // namespace nearkit::detail
