#include "jobs/quantize/space.h"

#include <array>
#include <cmath>
#include <numbers>

namespace nearkit::detail {
namespace {

using Triple = std::array<double, 3>;

/// The linear light of each sRGB value. The power of 2.4 is x^2 times its own fifth root, which Newton's method
/// finds, since std::pow differs between C libraries.
constexpr std::array<double, 256> kLight = [] {
  std::array<double, 256> light{};
  for (size_t value = 0; value < light.size(); ++value) {
    const double coded = static_cast<double>(value) / 255, x = (coded + 0.055) / 1.055;
    double root = 1;
    for (int step = 0; step < 16; ++step) root = (4 * root + x * x / (root * root * root * root)) / 5;
    light[value] = coded <= 0.04045 ? coded / 12.92 : x * x * root;
  }
  return light;
}();

/// The sRGB values at or just below a point in CIELAB, whose lightness counts from 50.
Triple rgb_below(const Triple& lab) {
  constexpr Triple kWhite{0.95047, 1, 1.08883};
  constexpr std::array<Triple, 3> kFromXyz{
      {{3.2404542, -1.5371385, -0.4985314}, {-0.9692660, 1.8760108, 0.0415560}, {0.0556434, -0.2040259, 1.0572252}}};
  const double y = (lab[0] + 66) / 116;
  Triple xyz{y + lab[1] / 500, y, y - lab[2] / 200}, rgb{};
  for (size_t i = 0; i < 3; ++i) {
    const double f = xyz[i];
    xyz[i] = kWhite[i] * (f > 6.0 / 29 ? f * f * f : (f - 4.0 / 29) * 108 / 841);
  }
  for (size_t i = 0; i < 3; ++i) {
    const double light = kFromXyz[i][0] * xyz[0] + kFromXyz[i][1] * xyz[1] + kFromXyz[i][2] * xyz[2];
    rgb[i] = static_cast<double>(std::upper_bound(kLight.begin(), kLight.end(), light) - kLight.begin() - 1);
  }
  return rgb;
}

Color to_byte(double value, double least = 0) {
  return static_cast<Color>(std::floor(std::clamp(value, least, 255.0) + 0.5));
}

}  // namespace

Space::Space(QuantizeJob& job, ColorSpace space, bool alpha, bool gray)
    : job_(job),
      lab_(space == ColorSpace::lab),
      gray_(gray),
      cols_(alpha ? 4 : 3),
      kernel_(job.kernel_target(), ElementType::uint32, lab_ ? "lab" : "rgb") {}

void Space::convert(std::span<const Color> colors, const Array& points) const {
  kernel_.with_transfers({colors, kLight, points});
}

Points Space::points(std::span<const Color> colors) const {
  Points points(std::ssize(colors), cols_);
  job_.for_kernel_blocks(points.rows(), job_.on_gpu() ? 1 << 18 : 1 << 13, [&](const Block& block, int) {
    convert(colors.subspan(block.begin, block.size), points.array(block.begin, block.size));
  });
  return points;
}

Matrix<double> Space::centers(std::span<const Color> colors) const {
  const Points columns = points(colors);
  Matrix<double> rows{columns.rows(), cols_};
  for (int64_t i = 0; i < rows.rows * cols_; ++i) rows.values.push_back(columns(i / cols_, i % cols_));
  return rows;
}

std::vector<Color> Space::round(const Matrix<double>& centers) const {
  // In CIELAB any corner of the cell of RGB values around a center may be the nearest.
  const int corners = lab_ ? 8 : 1;
  const double to_white = lab_ ? 50 : 127.5 * std::numbers::sqrt3;
  std::vector<Color> candidates;
  for (int64_t i = 0; i < centers.rows; ++i) {
    const Color alpha = cols_ == 4 ? to_byte(255 + centers(i, 3) * 255 / to_white, 1) : 255;
    const double opacity = alpha / 255.0;
    const Triple tint{centers(i, 0) / opacity, centers(i, 1) / opacity, centers(i, 2) / opacity};
    const Triple rgb = lab_ ? rgb_below(tint) : Triple{tint[0] + 127.5, tint[1] + 127.5, tint[2] + 127.5};
    for (int corner = 0; corner < corners; ++corner) {
      const auto value = [&](int c) { return to_byte(rgb[c] + (corner >> c & 1)); };
      candidates.push_back(alpha << 24 | (gray_ ? value(1) * 0x010101 : value(0) | value(1) << 8 | value(2) << 16));
    }
  }
  if (corners == 1) return candidates;

  const Matrix<double> places = this->centers(candidates);
  std::vector<Color> colors(centers.rows);
  for (int64_t i = 0; i < centers.rows; ++i) {
    double least = HUGE_VAL;
    for (int64_t candidate = i * corners; candidate < (i + 1) * corners; ++candidate) {
      const double distance = squared_gap(&centers(i, 0), &places(candidate, 0), cols_);
      if (distance < least) std::tie(least, colors[i]) = std::pair(distance, candidates[candidate]);
    }
  }
  return colors;
}

}  // namespace nearkit::detail
