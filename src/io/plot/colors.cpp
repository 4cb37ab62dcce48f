#include "io/plot/colors.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace nearkit::io {
namespace {

Color from_hex(uint32_t code) {
  return {static_cast<uint8_t>(code >> 16), static_cast<uint8_t>(code >> 8), static_cast<uint8_t>(code)};
}

uint8_t to_byte(double level) { return static_cast<uint8_t>(std::lround(std::clamp(level, 0.0, 255.0))); }

/// The eye is keenest for green.
int squared_gap(Color a, Color b) {
  const int red = a.red - b.red, green = a.green - b.green, blue = a.blue - b.blue;
  return 3 * red * red + 4 * green * green + 2 * blue * blue;
}

/// After sixteen chosen by hand, each is that point of a lattice which lies furthest from those before it and from
/// paper.
std::vector<Color> distinct_colors() {
  constexpr std::array<uint32_t, 16> first{0x2f6db5, 0xf08a1c, 0x359c48, 0xd1342f, 0x8d5fc0, 0x85553f,
                                           0xe87cc3, 0x7a7f87, 0xb9ba26, 0x22bccf, 0x1b2a6b, 0x8ee08a,
                                           0x8c1245, 0xf2d13a, 0x0d6b60, 0x9fc0f5};
  std::vector<Color> lattice, colors;
  std::vector<int> gaps;
  for (int i = 0; i < 1000; ++i) {
    const auto level = [](int digit) { return static_cast<uint8_t>(15 + digit % 10 * 25); };
    gaps.push_back(squared_gap(lattice.emplace_back(Color{level(i), level(i / 10), level(i / 100)}), paper));
  }
  for (size_t count = 0; count < 512; ++count) {
    colors.push_back(count < first.size() ? from_hex(first[count])
                                          : lattice[std::ranges::max_element(gaps) - gaps.begin()]);
    for (size_t i = 0; i < gaps.size(); ++i) gaps[i] = std::min(gaps[i], squared_gap(lattice[i], colors.back()));
  }
  return colors;
}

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
  static const std::vector<Color> colors = distinct_colors();
  return colors[index % colors.size()];
}

}  // namespace nearkit::io
