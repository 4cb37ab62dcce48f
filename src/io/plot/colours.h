#pragma once

#include <cstdint>

namespace nearkit::io {

struct Colour {
  uint8_t red = 0;
  uint8_t green = 0;
  uint8_t blue = 0;

  bool operator==(const Colour&) const = default;
};

inline constexpr Colour paper{255, 255, 255};
inline constexpr Colour ink{40, 40, 40};

/// From dark violet at 0 to yellow at 1, evenly lighter all the way. Anything outside takes the nearer end, and NaN 0.
Colour sequential_colour(double share);

/// For classes from 0. The first ten are the easiest to tell apart.
Colour categorical_colour(int64_t index);

}  // namespace nearkit::io
