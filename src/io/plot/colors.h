#pragma once

#include <cstdint>

namespace nearkit::io {

struct Color {
  uint8_t red = 0;
  uint8_t green = 0;
  uint8_t blue = 0;

  bool operator==(const Color&) const = default;
};

inline constexpr Color paper{255, 255, 255};
inline constexpr Color ink{40, 40, 40};

/// From dark violet at 0 to yellow at 1, evenly lighter all the way. Anything outside takes the nearer end, and NaN 0.
Color sequential_color(double share);

/// For classes from 0. The first are the easiest to tell apart, and after 512 they repeat.
Color categorical_color(int64_t index);

}  // namespace nearkit::io
