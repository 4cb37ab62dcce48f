// Colours as points, between which the squared distance is the error of showing one for the other.
#pragma once

#include <array>

#include "algorithms/exponential.h"

namespace nearkit::algorithms {

/// A colour holds red in its lowest byte, then green, blue and alpha. Its point is
///   (opacity * its three coordinates from mid-grey, (opacity - 1) * the distance from mid-grey to white),
/// so a squared distance is the mean of those on a black and on a white ground. Points are rounded to 2^-16.
/// Only strict float64 sums and products lead there, so every target gets the same bits.
struct ColorPoints {
  Func coordinates{"coordinates"}, points{"points"};
};

inline Expr exactly(double value) { return ieee::constant(Float(64), value); }

inline Expr byte_of(const Expr& color, int index) { return cast<int32_t>((color >> (8 * index)) & 255); }

/// For t from 0.008 to 1.1, within 2^-31. Newton's method for t^(-1/3) needs no division.
inline Expr cube_root(const Expr& t) {
  // A float's bits are roughly its logarithm, which gives a start within 4%.
  Expr y = f64(reinterpret<float>(0x54a2fa8c - (reinterpret<int32_t>(f32(t)) >> 16) * 21845));
  for (int step = 0; step < 3; ++step) y = y * (Expr(4.0) - t * y * y * y) * exactly(1.0 / 3);
  return t * y * y;
}

/// CIELAB under D65, with lightness counted from 50. `light` holds the linear light of each sRGB value.
inline std::array<Expr, 3> lab_of(const Expr& color, const ImageParam& light) {
  constexpr std::array<std::array<double, 3>, 3> kToXyz{
      {{0.4124564, 0.3575761, 0.1804375}, {0.2126729, 0.7151522, 0.0721750}, {0.0193339, 0.1191920, 0.9503041}}};
  std::array<Expr, 3> f;
  for (size_t i = 0; i < f.size(); ++i) {
    const auto [r, g, b] = kToXyz[i];
    const auto term = [&, white = r + g + b](double weight, int c) {
      return exactly(weight / white) * light(byte_of(color, c));
    };
    const Expr t = term(r, 0) + term(g, 1) + term(b, 2);
    f[i] = select(t > exactly(216.0 / 24389), cube_root(t), t * exactly(841.0 / 108) + exactly(4.0 / 29));
  }
  return {f[1] * Expr(116.0) - Expr(66.0), (f[0] - f[1]) * Expr(500.0), (f[1] - f[2]) * Expr(200.0)};
}

inline ColorPoints color_points(const ImageParam& colors, const ImageParam& light, bool lab) {
  const Expr color = colors(row), alpha = byte_of(color, 3);
  const auto from_grey = [&](int c) { return f64(byte_of(color, c)) - Expr(127.5); };
  const std::array<Expr, 3> tint = lab ? lab_of(color, light) : std::array{from_grey(0), from_grey(1), from_grey(2)};
  const double to_white = lab ? 50 : 127.5 * std::sqrt(3.0);
  const auto scaled = [](const Expr& value, const Expr& by_255) {
    const Expr steps = cast<int32_t>(round(strict_float(value * f64(by_255) * exactly(65536.0 / 255))));
    return f32(steps) * 0x1p-16f;
  };
  ColorPoints s;
  s.coordinates(row) = {scaled(tint[0], alpha), scaled(tint[1], alpha), scaled(tint[2], alpha),
                        scaled(exactly(to_white), alpha - 255)};
  s.points(row, col) = mux(col, s.coordinates(row));
  return s;
}

/// best(row) = {the center nearest to points(row, col) among the candidates, the first on a tie; its squared distance}.
/// There are 3 or 4 columns, and the distances are those of squared_distances.
struct NearestColor {
  Func wide{"wide"}, best{"best"};
  RDom candidates;
  Expr opaque;
};

inline NearestColor nearest_color(const ImageParam& points, const ImageParam& centers, const ImageParam& candidates) {
  NearestColor s{.candidates = RDom(0, extent(candidates)), .opaque = extent(points, 1) == 3};
  const Expr last = extent(points, 1) - 1, at = pick(candidates, s.candidates, extent(centers, 1));
  s.wide(row, col) = f64(points(row, min(col, last)));
  const auto square = [&](int c) {
    const Expr difference = s.wide(row, c) - centers(min(c, last), at);
    return strict_float(difference * difference);
  };
  const Expr three = strict_float(square(0) + square(1) + square(2));
  const Expr distance = select(s.opaque, three, strict_float(three + square(3)));
  // The label is as wide as the distance, so that one comparison selects both.
  s.best(row) = {f64(0), exactly(1e300)};
  s.best(row) = {select(distance < s.best(row)[1], f64(at), s.best(row)[0]), min(distance, s.best(row)[1])};
  return s;
}

/// sums(col, center): for each label, the weighted sum of its points in steps of 2^-16, and in column 4 that of the
/// weights. With 3 columns, the fourth sum is 0.
struct ColorSums {
  Func sums{"sums"};
  RDom rows;
};

inline ColorSums color_sums(const ImageParam& points, const ImageParam& weights, const ImageParam& labels,
                            const Expr& label_count) {
  ColorSums s{.rows = RDom(0, extent(labels))};
  const Expr cols = extent(points, 1);
  const Expr steps = cast<int64_t>(points(s.rows, min(col, cols - 1)) * 0x1p16f);
  s.sums(col, center) = cast<int64_t>(0);
  s.sums(col, clamp(labels(s.rows), 0, label_count - 1)) +=
      cast<int64_t>(weights(s.rows)) * select(col == 4, 1, col < 3 || cols == 4, steps, 0);
  return s;
}

}  // namespace nearkit::algorithms
