// The kernels that look at rows, or convert them, before any center is involved.

#include "check/exact_number.h"
#include "check/recipes.h"

namespace nearkit::check {
namespace {

void compare_range(Tally& tally, const Tensor& rows, int64_t largest_bits, int64_t finest_bits) {
  const auto decode = [&](int64_t bits) -> double {
    if (rows.type() == float64) return std::bit_cast<double>(bits);
    return bits >> 31 == 0 ? std::bit_cast<float>(static_cast<int32_t>(bits)) : -1;
  };
  double largest = 0;
  int finest = std::numeric_limits<int>::max();
  for (int64_t row = 0; row < rows.extent(1); ++row) {
    for (int64_t col = 0; col < rows.extent(0); ++col) {
      const double x = rows(col, row);
      if (!std::isfinite(x)) return tally.expect(!std::isfinite(decode(largest_bits)), "largest");
      largest = std::max(largest, std::abs(x));
      if (x != 0) finest = std::min(finest, lowest_bit(x));
    }
  }
  tally.same_bits(decode(largest_bits), largest, "largest");
  if (largest == 0) return;
  // The step is stored minus one, and that of a power of two may be as little as half of it.
  const double step = decode(static_cast<int64_t>(static_cast<uint64_t>(finest_bits) + 1));
  tally.within(step, std::ldexp(0.5, finest), std::ldexp(1.0, finest), "finest");
}

Case range_case(Setup& s) {
  const Tensor rows = s.data(s.type, s.shape.cols, s.shape.rows, s.type == float64 ? 900 : 60);
  if (s.irregular && s.below(4) == 0) {
    const int64_t col = s.below(s.shape.cols), row = s.below(s.shape.rows);
    rows.set(s.below(2) == 0 ? std::nan("") : -HUGE_VAL, col, row);
  }
  const Tensor largest(int64, {}), finest(int64, {});
  const auto compare = [=](Tally& tally) { compare_range(tally, rows, largest.at<int64_t>(), finest.at<int64_t>()); };
  return {s.call(rows).into(largest, finest), compare};
}

Case probe_case(Setup& s) {
  const Tensor operands = s.matrix(float64, 3, s.shape.rows).fill([&](int64_t col) {
    const double value = s.value(float64);
    return (col == 0 ? std::abs(value) : value) + s.uniform();
  });
  const Tensor results = s.matrix(float64, 5, s.shape.rows);
  const auto expected = [=](int64_t col, int64_t row) {
    const double a = operands(0, row), b = operands(1, row), c = operands(2, row);
    const double in_float32 = static_cast<float>(a) - static_cast<float>(c);
    return std::array{a * b + c, (a + b) - b, a / b, std::sqrt(a), in_float32}.at(col);
  };
  return {s.call(operands).into(results), exactly(results, "results", expected)};
}

/// Rows with an origin and a scale to center them by.
struct Centering {
  double scale, limit;
  Tensor rows, origin;

  /// The origins of a stack follow each other.
  explicit Centering(Setup& s, int64_t problems = 1)
      : scale(s.irregular ? 0x1p20 : 1),
        limit(s.irregular && s.type != uint8 ? 2 : 0x1p200),
        rows(s.data(s.type, s.shape.cols, s.shape.rows)),
        origin(s.type == float64 ? float64 : float32, {problems * s.shape.cols}) {
    origin.fill([&] { return s.value(s.type) * scale; });
  }

  [[nodiscard]] double origin_of(int64_t col, int64_t row) const {
    const int64_t cols = rows.extent(0), problems = origin.extent(0) / cols;
    return origin(row / (rows.extent(1) / problems) * cols + col);
  }

  /// A difference of two float32 values rounds the same through float64 as it does directly.
  [[nodiscard]] double centered(int64_t col, int64_t row, ElementType result) const {
    const double value = std::clamp(rows(col, row), -limit, limit) * scale - origin_of(col, row);
    return result == float32 ? static_cast<float>(value) : value;
  }
};

Case columns_case(Setup& s) {
  const Centering in(s);
  const Tensor columns = s.matrix(s.variant == "float64" ? float64 : float32, s.shape.rows, s.shape.cols);
  const auto expected = [=](int64_t row, int64_t col) { return in.centered(col, row, columns.type()); };
  return {s.call(in.rows, in.origin, in.scale, in.limit).into(columns), exactly(columns, "columns", expected)};
}

/// An irregular case lists the rows, and may repeat some.
Case frame_case(Setup& s) {
  Centering in(s, s.problems_in(s.shape.rows));
  const bool unit = s.variant == "unit";
  if (unit) in.origin = Tensor(float64, {in.origin.extent(0)}).fill(in.origin);
  const Tensor index =
      Tensor(int32, {s.shape.rows}).fill([&](int64_t i) { return s.irregular ? s.below(s.shape.rows) : i; });
  const Tensor lengths = Tensor(float64, {s.shape.rows}).fill([&] { return 1 + s.uniform(); });
  const Tensor values = s.matrix(float32, round_up(s.shape.cols, 4), s.shape.rows);
  const auto expected = [=](int64_t col, int64_t i) -> double {
    const int64_t row = index.at<int32_t>(i);
    if (col >= in.rows.extent(0)) return 0;
    return unit ? static_cast<float>(in.rows(col, row) / lengths(row) * in.scale - in.origin_of(col, row))
                : in.centered(col, row, float32);
  };
  const Call call = s.call(in.rows, index, int32_t{s.irregular}, lengths, in.origin, in.scale, in.limit).into(values);
  return {call, exactly(values, "values", expected)};
}

Case center_case(Setup& s) {
  const Centering in(s);
  const Tensor values = s.matrix(float32, s.shape.cols, s.shape.rows), norms(float32, {s.shape.rows});
  const auto compare = [=, shape = s.shape](Tally& tally) {
    const double rounding = static_cast<double>(shape.cols + 1) * 0x1p-24;
    tally.each(values, "values", [&](int64_t col, int64_t row) { return in.centered(col, row, float32); });
    for (int64_t row = 0; row < shape.rows; ++row) {
      const double norm = ordered_sum(shape.cols, false, [&](int64_t col) { return square(values(col, row)); });
      tally.near(norms(row), norm, norm * rounding, "norms", row);
    }
  };
  return {s.call(in.rows, in.origin, in.scale, in.limit).into(values, norms), compare};
}

/// Either neighbour will do for a value halfway between two steps, so the terms are judged by the bytes as found.
Case quantize_case(Setup& s) {
  const int64_t count = s.shape.rows, cols = round_up(s.shape.cols, 16);
  const Tensor rows =
      s.matrix(float32, cols, count).fill([&](int64_t col) { return col < s.shape.cols ? s.value(float32) : 0; });
  const Tensor zero = Tensor(int32, {cols}).fill([&] { return s.irregular ? s.below(256) : 128; });
  const Tensor bytes = s.matrix(uint8, cols, count), offsets(int32, {count});
  const Tensor lengths(float32, {count}), steps(float32, {count}), residuals(float32, {count});
  const auto width = static_cast<double>(cols);

  const auto compare = per_row(count, [=](Tally& tally, int64_t row) {
    const double step = steps(row);
    double largest = 0, square = 0, error = 0, offset = 0;
    for (int64_t col = 0; col < cols; ++col) {
      const double x = rows(col, row), q = bytes(col, row) - 128;
      tally.within(q, std::max(x / step - 0.5001, -127.0), x / step + 0.5001, "bytes - 128", col, row);
      largest = std::max(largest, std::abs(x));
      square += q * q;
      error += (x - q * step) * (x - q * step);
      offset += q * zero(col);
    }
    const double ideal = std::max(largest / 127, 0x1p-60);
    tally.near(step, ideal, ideal * 0x1p-22, "steps", row);
    const double length = std::sqrt(square);
    tally.near(lengths(row), length, length * 0x1p-21, "lengths", row);
    tally.within(residuals(row), std::sqrt(error),
                 std::sqrt(error) * (1 + (width + 16) * 0x1p-22) + std::sqrt(width) * step * 0x1p-13, "residuals", row);
    tally.same_integer(offsets.at<int32_t>(row), static_cast<int64_t>(offset), "offsets", row);
  });
  return {s.call(rows, zero).into(bytes, lengths, steps, residuals, offsets), compare};
}

/// The narrow variant takes and gives its rows transposed.
Case quantize_int16_case(Setup& s) {
  const bool transposed = s.variant == "narrow";
  const int64_t count = round_up(s.shape.rows, transposed ? 64 : 1);
  const int64_t cols = round_up(s.shape.cols, transposed ? 2 : 16);
  const Tensor rows = transposed ? s.data(float32, count, cols) : s.data(float32, cols, count);
  const Tensor pairs = transposed ? s.matrix(int32, count, cols / 2) : s.matrix(int32, cols / 2, count),
               steps(float32, {count});
  const auto compare = per_row(count, [=](Tally& tally, int64_t row) {
    double norm = 0;
    for (int64_t col = 0; col < cols; ++col) {
      const double x = transposed ? rows(row, col) : rows(col, row);
      const int32_t pair = transposed ? pairs.at<int32_t>(row, col / 2) : pairs.at<int32_t>(col / 2, row);
      const auto integer = static_cast<int16_t>(col % 2 == 0 ? pair : pair >> 16);
      tally.near(integer, x / steps(row), 0.51, "integers", col, row);
      norm += x * x;
    }
    const double ideal = std::max(std::sqrt(norm) / 32700, 0x1p-64), rounding = static_cast<double>(cols + 8) * 0x1p-25;
    tally.near(steps(row), ideal, ideal * rounding, "steps", row);
  });
  return {s.call(rows).into(pairs, steps), compare};
}

}  // namespace

Recipe recipes::value_range() { return {range_case, {{{1, 16384}}}}; }
Recipe recipes::probe() { return {probe_case, {{{4096}}}}; }
Recipe recipes::frame_rows() { return {frame_case, {{{2048, 128}}}}; }
Recipe recipes::to_columns() { return {columns_case, {{{512, 8}}, {{1344, 3}}}}; }
Recipe recipes::center_rows() { return {center_case, {{{32, 128}}, {{5, 784}}}}; }
Recipe recipes::quantize_int16() { return {quantize_int16_case, {{{32, 128}, "wide"}, {{320, 13}, "narrow"}}}; }
Recipe recipes::quantize_rows() { return {quantize_case, {{{32, 128}}, {{5, 768}}}}; }

}  // namespace nearkit::check
