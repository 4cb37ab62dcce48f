// Scales with round numbers on them.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "io/plot/canvas.h"

namespace nearkit::io {

struct Interval {
  double low = 0;
  double high = 0;

  /// Starts with nothing in it, and a NaN adds nothing.
  static Interval empty() { return {HUGE_VAL, -HUGE_VAL}; }
  void include(double value) { *this = {std::fmin(low, value), std::fmax(high, value)}; }

  /// 0 at `low` and 1 at `high`, or 0.5 if they are equal.
  [[nodiscard]] double share(double value) const {
    return high / 2 > low / 2 ? (value / 2 - low / 2) / (high / 2 - low / 2) : 0.5;
  }
};

struct Tick {
  double value;
  std::string label;
};

/// At most `most` round values in the interval, at least `least_step` apart, with the digits that tell them apart.
std::vector<Tick> round_ticks(Interval interval, int most, double least_step = 0);

struct Axis {
  Interval interval;
  std::string title{};
  double least_step = 0;  ///< 1 for an axis that counts.
};

/// A box on a canvas in which x runs to the right and y upwards.
struct Axes {
  Box box;
  Axis x;
  Axis y;

  [[nodiscard]] Point place(Point values) const;

  /// What draw() needs to the left of the box. Above it, it needs two lines of text, and below it three.
  [[nodiscard]] int64_t left_margin() const;

  /// The frame, the ticks and the titles, all outside the box.
  void draw(Canvas& canvas) const;
};

}  // namespace nearkit::io
