// Points of a few columns, boxes around them, and the centers that can be nearest somewhere in a box.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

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
struct Box {
  static constexpr int kCorners = 1 << D;

  Point<D> low, high;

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

  [[nodiscard]] Point<D> corner(int number) const {
    Point<D> at;
    for (int d = 0; d < D; ++d) at[d] = (number >> d & 1) != 0 ? high[d] : low[d];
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

  /// The compiler would leave calls to this in the recursion of a search.
  [[nodiscard, gnu::always_inline]] double distance(const Point<D>& at) const {
    Point<D> nearest;
    for (int d = 0; d < D; ++d) nearest[d] = std::min(std::max(at[d], low[d]), high[d]);
    return squared_distance(nearest, at);
  }
};

/// The filter of Kanungo and others, for dense centers of D columns. A box may have more, which are ignored.
template <int D>
struct CenterFilter {
  const double* centers;

  [[nodiscard]] Point<D> center(int32_t label) const {
    Point<D> point;
    std::copy_n(centers + int64_t{label} * D, D, point.begin());
    return point;
  }

  template <size_t N>
  [[nodiscard]] int32_t nearest(const std::array<double, N>& place, std::span<const int32_t> listed) const {
    Point<D> at;
    std::copy_n(place.begin(), D, at.begin());
    int32_t found = listed[0];
    double least = HUGE_VAL;
    for (const int32_t label : listed) {
      const double distance = squared_distance(at, center(label));
      found = distance < least ? label : found;
      least = std::min(least, distance);
    }
    return found;
  }

  /// Writes the listed centers that the leader does not beat everywhere in the box, which may be over the list itself.
  /// Any of them will do as the leader, and the one nearest to the middle rules out the most. A center does best in the
  /// corner that lies towards it. docs/internals/proofs.md derives the allowance for rounding.
  template <int N>
  std::span<int32_t> rivals(const Box<N>& box, int32_t leader, std::span<const int32_t> listed, int32_t* out) const {
    const Point<D> best = center(leader);
    Point<D> low, high;  // Twice the box's sides, from the leader.
    double allowance = 0x1p-1020;
    for (int d = 0; d < D; ++d) {
      low[d] = 2 * (box.low[d] - best[d]);
      high[d] = 2 * (box.high[d] - best[d]);
      allowance += 0x1p-47 * std::max(low[d] * low[d], high[d] * high[d]);
    }
    int32_t* next = out;
    for (const int32_t label : listed) {
      const Point<D> rival = center(label);
      double excess = 0;
      for (int d = 0; d < D; ++d) {
        const double step = rival[d] - best[d];
        excess += std::min(step * (step - low[d]), step * (step - high[d]));
      }
      *next = label;
      next += excess <= allowance ? 1 : 0;
      // A later copy of the leader loses every tie.
      if (excess == 0 && label > leader && rival == best) --next;
    }
    return {out, next};
  }
};

}  // namespace nearkit::detail
