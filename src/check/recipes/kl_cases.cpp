#include "check/recipes.h"

namespace nearkit::check {
namespace {

/// The kernels' two inputs, and the same values in float64.
struct Pair {
  int64_t rows, cols;
  Tensor x, y, first, second;
  double clip = HUGE_VAL;
  double precision;  // Of a sum, as a share of its terms' magnitudes.

  explicit Pair(Setup& s)
      : rows(s.variant == "narrow" ? std::max<int64_t>(s.shape.rows, s.kernel.parameter("tile")) : s.shape.rows),
        cols(s.shape.cols),
        x(s.matrix(s.type, cols, rows)),
        y(s.matrix(s.type, cols, rows)),
        first(float64, {cols, rows}),
        second(float64, {cols, rows}),
        precision(s.type == float64 ? 1e-13 : 1e-6) {
    if (s.irregular) clip = 0.75;
    const auto draw = [&] { return -0.25 - std::abs(s.value(float32, 6)) / (s.values == Values::offset ? 16 : 1); };
    x.for_each([&](int64_t col, int64_t row, int64_t) {
      // The first column stays finite, and the second input is -infinity by itself only under a clip.
      const int64_t absent = s.values == Values::spread || col == 0 ? -1 : s.below(8);
      first.set(store(x, absent == 0 || absent == 1 ? -HUGE_VAL : draw(), col, row), col, row);
      second.set(store(y, absent == 1 || (absent == 2 && s.irregular) ? -HUGE_VAL : draw(), col, row), col, row);
    });
  }

  /// Returns what the element holds. The values are negative, and normal numbers in every type.
  static double store(const Tensor& tensor, double value, int64_t col, int64_t row) {
    if (element_size(tensor.type()) > 2) {
      tensor.set(value, col, row);
      return tensor(col, row);
    }
    const bool half = tensor.type() == float16;
    const uint32_t bits = std::bit_cast<uint32_t>(static_cast<float>(value)) & (half ? ~0x1fffU : ~0xffffU);
    const uint32_t as_half = std::isinf(value) ? 0xfc00 : 0x8000 | (((bits & 0x7fffffff) >> 13) - (112 << 10));
    tensor.at<uint16_t>(col, row) = static_cast<uint16_t>(half ? as_half : bits >> 16);
    return std::bit_cast<float>(bits);
  }

  [[nodiscard]] double limited(double difference) const { return std::clamp(difference, -clip, clip); }

  void compare_sum(Tally& tally, double found, std::string_view what, int64_t row,
                   const std::function<double(double, double)>& term) const {
    double sum = 0, magnitude = 0;
    for (int64_t col = 0; col < cols; ++col) {
      const double addend = first(col, row) == -HUGE_VAL ? 0 : term(first(col, row), second(col, row));
      sum += addend;
      magnitude += std::abs(addend);
    }
    tally.near(found, sum, precision * magnitude + 1e-30, what, row);
  }
};

/// Multiples of 1/4, none below the values' own top. Lowering a value by one is exact, as the comparison assumes.
Tensor shifts_for(Setup& s, int64_t rows, int64_t count) {
  return s.matrix(float64, rows, count).fill([&](int64_t, int64_t i) {
    return i < 2 ? -0.25 * static_cast<double>(s.below(2)) : 0.125 * static_cast<double>(1 + s.below(3));
  });
}

Case sums_case(Setup& s) {
  const Pair in(s);
  const Tensor sums(float64, {in.rows});
  const auto compare = per_row(in.rows, [=](Tally& tally, int64_t row) {
    in.compare_sum(tally, sums(row), "sums", row, [&](double x, double y) { return std::exp(x) * in.limited(x - y); });
  });
  return {s.call(in.x, in.y, in.clip).into(sums), compare};
}

Case normalizers_case(Setup& s) {
  const Pair in(s);
  const std::vector<Tensor> out{{float64, {in.rows}}, {float64, {in.rows}}, {float64, {in.rows}}, {float64, {in.rows}}};
  const auto compare = per_row(in.rows, [=](Tally& tally, int64_t row) {
    for (int i = 0; i < 2; ++i) {
      const Tensor& values = i == 0 ? in.first : in.second;
      double top = -HUGE_VAL, mass = 0;
      for (int64_t col = 0; col < in.cols; ++col) top = std::max(top, values(col, row));
      for (int64_t col = 0; col < in.cols; ++col) mass += std::exp(values(col, row) - top);
      tally.same_bits(out[i](row), top, "tops", row, i);
      tally.within(out[2 + i](row), mass * (1 - 2 * in.precision), mass * (1 + 2 * in.precision), "masses", row, i);
    }
  });
  return {s.call(in.x, in.y).into(out[0], out[1], out[2], out[3]), compare};
}

/// The difference of two logits as the kernels round it, which decides what is clipped.
double shifted_difference(const Pair& in, double x, double y, const Tensor& shifts, int64_t row) {
  const auto rounded = [&](double value) { return in.x.type() == float64 ? value : static_cast<float>(value); };
  return rounded(rounded((x - shifts(row, 0)) - (y - shifts(row, 1))) - shifts(row, 2));
}

Case logit_sums_case(Setup& s) {
  Pair in(s);
  if (!s.irregular && s.values == Values::spread) in.clip = 0.25;
  const Tensor shifts = shifts_for(s, in.rows, 3), sums(float64, {in.rows}), clipped(float64, {in.rows});
  const auto compare = per_row(in.rows, [=](Tally& tally, int64_t row) {
    in.compare_sum(tally, sums(row), "sums", row, [&](double x, double y) {
      return std::exp(x - shifts(row, 0)) * in.limited(shifted_difference(in, x, y, shifts, row));
    });
    in.compare_sum(tally, clipped(row), "clipped", row, [&](double x, double y) {
      return std::abs(shifted_difference(in, x, y, shifts, row)) > in.clip ? std::exp(x - shifts(row, 0)) : 0;
    });
  });
  return {s.call(in.x, in.y, shifts, in.clip).into(sums, clipped), compare};
}

Case gradient_case(Setup& s) {
  const Pair in(s);
  const Tensor factors = shifts_for(s, s.irregular ? in.rows : 1, 6),
               gradient = s.matrix(std::max(s.type, float32), in.cols, in.rows);
  const auto pulls = static_cast<int32_t>(s.shape.centers % 2);
  const auto compare = per_element(gradient, [=](Tally& tally, int64_t col, int64_t row) {
    const int64_t at = std::min(row, factors.extent(0) - 1);
    const double x = in.first(col, row), y = in.second(col, row), d = shifted_difference(in, x, y, factors, at);
    const double clipped = std::abs(d) > in.clip ? 1 : 0, p = std::exp(x - factors(at, 0));
    const double rise = x == -HUGE_VAL ? 0 : factors(at, 3) * (in.limited(d) - clipped);
    const double other = pulls * std::exp(y - factors(at, 1)) * factors(at, 5) * (1 - clipped);
    const double expected = p * (rise + factors(at, 4)) - other;
    const double error = in.precision * (p * (std::abs(rise) + factors(at, 4)) + other) + 1e-30;
    tally.near(gradient(col, row), expected, error, "gradient", col, row);
  });
  return {s.call(in.x, in.y, factors, in.clip, pulls).into(gradient), compare};
}

Recipe with_tiles(Case (*make)(Setup&)) { return {make, {{{1, 32000}, "plain"}, {{8192, 3}, "narrow"}}}; }

}  // namespace

Recipe recipes::kl_sums() { return with_tiles(sums_case); }
Recipe recipes::kl_normalizers() { return with_tiles(normalizers_case); }
Recipe recipes::kl_logit_sums() { return with_tiles(logit_sums_case); }
Recipe recipes::kl_gradient() { return with_tiles(gradient_case); }

}  // namespace nearkit::check
