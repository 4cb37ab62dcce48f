#include "io/plot/colors.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace nearkit::io {
namespace {

Color from_hex(uint32_t code) {
  return {static_cast<uint8_t>(code >> 16), static_cast<uint8_t>(code >> 8), static_cast<uint8_t>(code)};
}

uint8_t to_byte(double level) { return static_cast<uint8_t>(std::lround(std::clamp(level, 0.0, 255.0))); }

}  // namespace

Color sequential_color(double share) {
  // Nine stops of viridis, by Stéfan van der Walt, Nathaniel Smith and Eric Firing (CC0).
  constexpr std::array<uint32_t, 9> stops{0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
                                          0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
  const double place = (share > 0 ? std::min(share, 1.0) : 0) * (stops.size() - 1);
  const size_t index = std::min(static_cast<size_t>(place), stops.size() - 2);
  const Color low = from_hex(stops[index]);
  const Color high = from_hex(stops[index + 1]);
  const auto mix = [&](double from, double to) {
    return to_byte(from + (to - from) * (place - static_cast<double>(index)));
  };
  return {mix(low.red, high.red), mix(low.green, high.green), mix(low.blue, high.blue)};
}

Color categorical_color(int64_t index) {
  constexpr std::array<uint32_t, 16> first{0x2f6db5, 0xf08a1c, 0x359c48, 0xd1342f, 0x8d5fc0, 0x85553f,
                                           0xe87cc3, 0x7a7f87, 0xb9ba26, 0x22bccf, 0x1b2a6b, 0x8ee08a,
                                           0x8c1245, 0xf2d13a, 0x0d6b60, 0x9fc0f5};
  if (index < std::ssize(first)) return from_hex(first.at(index));
  // Steps of the golden angle keep any run of hues far apart.
  const double hue = 2 * std::numbers::pi * std::fmod(static_cast<double>(index) * std::numbers::phi, 1.0);
  const double lightness = 90 + 40 * static_cast<double>(index % 3);
  const auto level = [&](int third) {
    return to_byte(lightness + 85 * std::cos(hue - third * 2 * std::numbers::pi / 3));
  };
  return {level(0), level(1), level(2)};
}

}  // namespace nearkit::io
