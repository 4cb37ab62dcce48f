#include "check/recipes.h"

namespace nearkit::check {
namespace {

double light_of(double value) {
  const double coded = value / 255;
  return coded <= 0.04045 ? coded / 12.92 : std::pow((coded + 0.055) / 1.055, 2.4);
}

std::array<double, 4> point_of(uint32_t color, bool lab) {
  const auto bytes = std::bit_cast<std::array<uint8_t, 4>>(color);
  const double opacity = bytes[3] / 255.0;
  if (!lab) {
    return {opacity * (bytes[0] - 127.5), opacity * (bytes[1] - 127.5), opacity * (bytes[2] - 127.5),
            (opacity - 1) * std::hypot(127.5, 127.5, 127.5)};
  }
  const auto f = [&](double r, double g, double b) {
    const double t = (r * light_of(bytes[0]) + g * light_of(bytes[1]) + b * light_of(bytes[2])) / (r + g + b);
    return t > std::pow(6.0 / 29, 3) ? std::cbrt(t) : t / (3 * std::pow(6.0 / 29, 2)) + 4.0 / 29;
  };
  const double x = f(0.4124564, 0.3575761, 0.1804375), y = f(0.2126729, 0.7151522, 0.0721750);
  const double z = f(0.0193339, 0.1191920, 0.9503041);
  return {opacity * (116 * y - 16 - 50), opacity * 500 * (x - y), opacity * 200 * (y - z), (opacity - 1) * 50};
}

/// An odd number of columns in the shape stands for 3, and an even one for 4.
Case points_case(Setup& s) {
  const int64_t rows = s.shape.rows, cols = 4 - s.shape.cols % 2;
  const Tensor points = s.matrix(float32, rows, cols);
  const Tensor colors = Tensor(uint32, {rows}).fill([&] {
    auto color = static_cast<uint32_t>(s.bits());
    if (s.values == Values::ties) color &= 0xff1f1f1f;  // Dark, where CIELAB is linear.
    if (s.values == Values::offset) color |= 0xff000000;
    return s.values == Values::ragged ? (color & 0x01010101) * 255 : color;
  });
  const Tensor light = Tensor(float64, {256}).fill([](int64_t i) { return light_of(static_cast<double>(i)); });
  // Half a step of the grid, and the cube roots' error.
  constexpr double kError = 0x1p-17 + 0x1p-20;
  const auto compare = per_row(rows, [=, lab = s.variant == "lab"](Tally& tally, int64_t row) {
    const std::array<double, 4> point = point_of(colors.at<uint32_t>(row), lab);
    for (int64_t c = 0; c < cols; ++c) tally.near(points(row, c), point[c], kError, "points", row, c);
  });
  return {s.call(colors, light).into(points), compare};
}

Case nearest_case(Setup& s) {
  const int64_t rows = s.padded_rows(), cols = 4 - s.shape.cols % 2, k = s.shape.centers;
  const Tensor points = s.data(float32, rows, cols), centers = s.data(float64, cols, k);
  const Tensor candidates =
      Tensor(int32, {s.irregular ? k / 2 + 1 : k}).fill([&](int64_t i) { return s.irregular ? s.below(k) : i; });
  const Tensor labels(int32, {rows}), distances(float64, {rows});
  const auto compare = per_row(rows, [=, by_row = points.transposed()](Tally& tally, int64_t row) {
    const auto distance = [&](int64_t i) { return squared_distance(by_row, row, centers, candidates.at<int32_t>(i)); };
    const auto best = lowest_of(candidates.extent(0), distance);
    tally.same_integer(labels.at<int32_t>(row), candidates.at<int32_t>(best.second), "labels", row);
    tally.same_bits(distances(row), best.first, "distances", row);
  });
  const Call call = s.call(points, centers, candidates).into(labels, distances);
  return {call, {Unit::float64_operations, 3 * rows * cols * candidates.extent(0)}, compare};
}

Case sums_case(Setup& s) {
  const int64_t rows = s.shape.rows, cols = 4 - s.shape.cols % 2, k = s.shape.centers;
  const auto steps = [&] { return static_cast<double>(s.below(1 << 25) - (1 << 24)) * 0x1p-16; };
  const Tensor points = s.matrix(float32, rows, cols).fill(steps), labels = s.labels(), sums = s.matrix(int64, 5, k);
  const Tensor weights =
      Tensor(uint32, {rows}).fill([&] { return 1 + s.below(s.values == Values::ragged ? INT32_MAX / rows : 9); });
  std::vector<std::array<int64_t, 5>> totals(k);
  for (int64_t row = 0; row < rows; ++row) {
    std::array<int64_t, 5>& sum = totals[labels.at<int32_t>(row)];
    for (int64_t c = 0; c < cols; ++c) sum[c] += std::llround(points(row, c) * 65536) * weights.at<uint32_t>(row);
    sum[4] += weights.at<uint32_t>(row);
  }
  const auto expected = [=](int64_t c, int64_t label) { return totals[label][c]; };
  return {s.call(points, weights, labels, static_cast<int32_t>(k)).into(sums), exactly(sums, "sums", expected)};
}

using Point = std::array<int16_t, 4>;

struct DiffusionCase {
  Tensor points, errors, palette;
  int32_t step, first_opaque, clear, strongest, slope, least, limit;

  [[nodiscard]] int64_t slot(int steps_ago) const { return (step + 4 - steps_ago) % 4; }

  [[nodiscard]] std::array<double, 4> wanted(int64_t row) const {
    const Point here = points.at<Point>(row + 1, slot(0));
    const Point left = points.at<Point>(row + 1, slot(1)), up = points.at<Point>(row, slot(2));
    double roughness = 0;
    for (int c = 0; c < 4; ++c) roughness += std::abs(here[c] - left[c]) + std::abs(here[c] - up[c]);
    const double share = std::max<double>(strongest - std::floor(slope * roughness / 256), 0) / 256;
    std::array<double, 4> taken{}, sum{};
    double squares = 0;
    for (int c = 0; c < 4; ++c) {
      const double error = (7 * errors(row + 1, c, slot(1)) + 3 * errors(row, c, slot(1)) +
                            5 * errors(row, c, slot(2)) + errors(row, c, slot(3))) /
                           16;
      taken[c] = std::clamp<double>(std::floor(error * share + 0.5), -limit, limit);
      squares += taken[c] * taken[c];
    }
    for (int c = 0; c < (here[3] == 0 ? 3 : 4); ++c) {
      sum[c] = std::clamp(here[c] + (squares < least ? 0 : taken[c]), -2047., 2047.);
    }
    return sum;
  }

  void compare(Tally& tally, const std::vector<Tensor>& outputs, int64_t row) const {
    const std::array<double, 4> goal = wanted(row);
    const int transparency = points.at<Point>(row + 1, slot(0))[3];
    const auto best = lowest_of(palette.extent(0), [&](int64_t entry) {
      const auto term = [&](int64_t c) { return square(goal[c] - palette.at<Point>(entry)[c]); };
      return transparency == 0 && entry < first_opaque ? HUGE_VAL : ordered_sum(4, false, term);
    });
    tally.same_integer(outputs[0].at<int32_t>(row), best.second, "entry", row);
    for (int c = 0; c < 4; ++c) {
      const int64_t left_over = std::llround(goal[c]) - palette.at<Point>(best.second)[c];
      tally.same_integer(outputs[1 + c].at<int16_t>(row), transparency == clear ? 0 : left_over, "error", row, c);
    }
  }
};

Case diffusion_case(Setup& s) {
  const int64_t rows = s.padded_rows();
  const int64_t entries = round_up(s.shape.centers, 32) + (s.irregular ? 32 : 0);
  const auto below = [&](int64_t limit) { return static_cast<int32_t>(s.below(limit)); };
  const auto value = [&] {
    const int32_t largest = s.values == Values::spread ? 2047 : s.values == Values::ties ? 1 : 40;
    if (s.values == Values::ragged) return static_cast<int16_t>(below(2) * 4094 - 2047);
    return static_cast<int16_t>((s.values == Values::offset ? 2000 : 0) + below(2 * largest + 1) - largest);
  };
  const auto point = [&] { return Point{value(), value(), value(), below(2) == 0 ? int16_t{0} : value()}; };
  const DiffusionCase in{.points = s.matrix(int64, rows + 1, 4),
                         .errors = Tensor(int16, {rows + 1, 4, 4}, s.irregular ? 3 : 0),
                         .palette = Tensor(int64, {entries}),
                         .step = below(4),
                         .first_opaque = 32 * below(entries / 32),
                         .clear = value(),
                         .strongest = 128 + below(129),
                         .slope = below(int64_t{1} << below(15)),
                         .least = below(int64_t{1} << below(10)),
                         .limit = below(int64_t{2} << below(12))};
  for (int64_t slot = 0; slot < 4; ++slot) {
    for (int64_t row = 0; row <= rows; ++row) {
      in.points.at<Point>(row, slot) = point();
      // NOLINTNEXTLINE(misc-redundant-expression): two draws.
      for (int c = 0; c < 4; ++c) in.errors.at<int16_t>(row, c, slot) = static_cast<int16_t>(value() - value());
    }
  }
  for (int64_t entry = 0; entry < entries; ++entry) in.palette.at<Point>(entry) = point();
  const Tensor weights =
      Tensor(int16, {4, entries}).fill([&](int64_t c, int64_t entry) { return -16 * in.palette.at<Point>(entry)[c]; });
  const Tensor norms = Tensor(int32, {entries}).fill([&](int64_t entry) {
    const Point p = in.palette.at<Point>(entry);
    return 32 * std::inner_product(p.begin(), p.end(), p.begin(), 0) + entry % 32;
  });
  const auto errors = [&] { return Tensor(int16, {rows}); };
  const Call call = s.call(in.points, in.errors, in.step, in.palette, weights, norms, in.first_opaque, in.clear,
                           in.strongest, in.slope, in.least, in.limit)
                        .into(Tensor(int32, {rows}), errors(), errors(), errors(), errors());
  const auto compare = per_row(rows, [=](Tally& tally, int64_t row) { in.compare(tally, call.outputs, row); });
  return {call, {Unit::int8_operations, 8 * rows * entries}, compare};
}

}  // namespace

Recipe recipes::color_points() { return {points_case, {{{8192, 3}}}}; }
Recipe recipes::nearest_color() { return {nearest_case, {{{256, 3, 12}}}}; }
Recipe recipes::color_sums() { return {sums_case, {{{32768, 3, 256}}}}; }
Recipe recipes::diffuse_errors() { return {diffusion_case, {{{128, 4, 256}}}}; }

}  // namespace nearkit::check
