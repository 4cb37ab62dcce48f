// The kernels that copy rows from one layout or type to another.
#include <cstring>

#include "check/recipes.h"
#include "runtime/text.h"

namespace nearkit::check {

namespace {

/// Any bits that float64 holds, with infinities and NaNs only among irregular 16-bit floats. Returns the value.
double set_random(Setup& s, std::byte* element) {
  const auto set = [&]<class T>(T value) {
    std::memcpy(element, &value, sizeof value);
    return static_cast<double>(value);
  };
  const uint64_t bits = s.bits();
  const ElementType type = s.variant == "float16" ? float16 : s.variant == "bfloat16" ? bfloat16 : s.type;
  if (type != float16 && type != bfloat16) {
    double value = 0;
    detail::with_type(type, [&]<class T>(T) {
      if constexpr (std::is_floating_point_v<T>) {
        value = set(static_cast<T>(s.value(type)));
      } else {
        // No more than 53 of them are significant.
        value = set(static_cast<T>(sizeof(T) < 8 ? static_cast<T>(bits) : static_cast<T>(bits) >> 11 << s.below(12)));
      }
    });
    return value;
  }
  const int digits = type == float16 ? 10 : 7, bias = type == float16 ? 15 : 127;
  const bool finite = !s.irregular || s.below(16) > 0;
  const int64_t exponent = finite ? s.below(2 * bias + 1) : 2 * bias + 1;
  const int64_t fraction = finite || s.below(2) == 0 ? s.below(1 << digits) : 0, sign = s.below(2);
  set(static_cast<uint16_t>(sign << 15 | exponent << digits | fraction));
  double magnitude = std::ldexp(static_cast<double>(fraction + (exponent > 0 ? 1 << digits : 0)),
                                static_cast<int>(std::max<int64_t>(exponent, 1)) - bias - digits);
  if (!finite) magnitude = fraction == 0 ? HUGE_VAL : std::nan("");
  return sign != 0 ? -magnitude : magnitude;
}

ElementType converted_type(const Setup& s) {
  for (const ElementType type : {uint8, uint16, int64, float32, float64}) {
    if (s.variant == detail::text("to_", detail::type_name(type))) return type;
  }
  return s.type == uint8 ? uint8 : element_size(s.type) <= 2 || s.type == float32 ? float32 : float64;
}

/// Regular rows are column-major. Irregular ones may be listed, and have any strides, though none negative on a device.
Case convert_case(Setup& s) {
  const int64_t cols = s.shape.cols, listed = s.irregular ? s.below(2) : 0;
  const int64_t count = listed != 0 ? s.stored_rows() : s.shape.rows, spread = s.irregular ? s.below(4) : 0;
  const Tensor stored(s.type, {count * cols * std::max<int64_t>(spread, 1)}), index = s.row_list();
  const bool reversed = spread > 0 && s.below(3) == 0 && !s.kernel.on_device();
  const int64_t col_stride = spread == 0 ? count : spread,
                row_stride = spread == 0 ? 1 : (reversed ? -cols : cols) * spread;
  const int64_t first = reversed ? (1 - count) * row_stride : 0;
  const Tensor rows = stored.view(first, {cols, col_stride}, {count, row_stride});
  const Tensor expected = Tensor(float64, {cols, count}).fill([&](int64_t col, int64_t row) {
    return set_random(s, rows.address(col, row));
  });
  const Tensor values = s.matrix(converted_type(s), cols, s.shape.rows);
  const auto compare = per_element(values, [=](Tally& tally, int64_t col, int64_t row) {
    double value = expected(col, listed != 0 ? index.at<int32_t>(row) : row);
    if (values.type() == float32) value = static_cast<float>(value);
    if (values.type() == uint8 || values.type() == uint16)
      value = static_cast<double>(static_cast<int64_t>(value) & (values.type() == uint8 ? 0xff : 0xffff));
    std::isnan(value) ? tally.expect(std::isnan(values(col, row)), "values", col, row)
                      : tally.same_bits(values(col, row), value, "values", col, row);
  });
  return {s.call(rows, index, static_cast<int32_t>(listed)).into(values), traffic({stored, values}), compare};
}

/// The last listed row fills up the output.
Case gather_columns_case(Setup& s) {
  const bool wide = s.variant == "wide";
  const int64_t cols = round_up(s.shape.cols, wide ? 8 : 1), count = s.stored_rows();
  const Tensor stored =
      (wide ? s.matrix(int32, cols, count) : s.matrix(int32, count, cols)).fill([&] { return s.below(1 << 30); });
  const Tensor rows = wide ? stored : stored.transposed();
  const Tensor index = s.row_list(), columns = s.matrix(int32, round_up(s.shape.rows, 8), cols);
  const auto expected = [=](int64_t i, int64_t col) {
    return rows(col, index.at<int32_t>(std::min(i, index.extent(0) - 1)));
  };
  return {s.call(rows, index).into(columns), traffic({index, columns, columns}), exactly(columns, "columns", expected)};
}

}  // namespace

Recipe recipes::convert_rows() { return {convert_case, {{{1024, 13}}, {{256, 128}}}}; }
Recipe recipes::gather_columns() { return {gather_columns_case, {{{256, 7}, "narrow"}, {{32, 64}, "wide"}}}; }

}  // namespace nearkit::check
