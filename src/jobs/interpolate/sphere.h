// Great-circle distances. The haversine formula defines them, and the chords between unit vectors screen them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace nearkit::detail {

/// The Earth's mean radius in kilometers.
constexpr double kEarthRadius = 6371.0088;
constexpr double kDegree = std::numbers::pi / 180;

/// Ten times what rounding can put between a chord and the one that the haversine formula implies.
constexpr double kChordMargin = 1e-14;

struct LonLat {
  double lon, lat;

  /// Exactly 0 at the poles.
  [[nodiscard]] double cos_lat() const { return std::sin((90 - std::abs(lat)) * kDegree); }
  [[nodiscard]] double reduced_lon() const { return std::abs(lon) <= 180 ? lon : std::remainder(lon, 360); }

  [[nodiscard]] std::array<double, 3> unit_vector() const {
    const double angle = reduced_lon() * kDegree, across = cos_lat();
    return {across * std::cos(angle), across * std::sin(angle), std::sin(lat * kDegree)};
  }
};

/// Subtracts in degrees, so that points on either side of a query tie as they do on a map.
inline double kilometers(const LonLat& a, const LonLat& b) {
  const double north = std::sin((a.lat - b.lat) * (kDegree / 2));
  const double east = std::sin(LonLat{a.reduced_lon() - b.reduced_lon(), 0}.reduced_lon() * (kDegree / 2));
  const double haversine = north * north + a.cos_lat() * b.cos_lat() * (east * east);
  return 2 * kEarthRadius * std::asin(std::min(std::sqrt(haversine), 1.0));
}

inline double chord_of(double kilometers) {
  return 2 * std::sin(std::min(kilometers / kEarthRadius, std::numbers::pi) / 2);
}

/// The squared angle of a squared chord. The series is good to 1e-15 of it.
inline double squared_angle(double chord) {
  if (chord < 1e-3) return chord * (1 + chord * (1.0 / 12 + chord * (1.0 / 90 + chord * (1.0 / 560))));
  const double angle = 2 * std::asin(std::min(std::sqrt(chord) / 2, 1.0));
  return angle * angle;
}

}  // namespace nearkit::detail
