#include "check/setup.h"

#include <cmath>

#include "runtime/text.h"

namespace nearkit::check {

std::string Shape::name() const { return detail::text(rows, "x", cols, "x", centers); }

std::string Inputs::name() const {
  constexpr std::array kNames{"spread", "ties", "offset", "ragged"};
  return detail::text(shape.name(), ", ", kNames.at(static_cast<size_t>(values)), irregular ? ", irregular" : "",
                      ", seed ", seed);
}

uint64_t next_bits(uint64_t& state) {
  uint64_t z = state += 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

double Setup::value(ElementType element_type, int exponent_range) {
  if (element_type == ElementType::uint8) {
    const int64_t byte = below(256);
    const std::array<int64_t, 4> by_kind{byte, byte % 3, 252 + byte % 4, byte % 2 * 255};
    return static_cast<double>(by_kind.at(static_cast<size_t>(values)));
  }
  if (values == Values::ties) return static_cast<double>(below(3) - 1);
  double bell = -3;
  for (int i = 0; i < 3; ++i) bell += 2 * uniform();
  if (values == Values::ragged)
    return std::ldexp(bell, static_cast<int>(below(2 * exponent_range + 1)) - exponent_range);
  return values == Values::offset ? 1000 + bell : bell;
}

Tensor Setup::matrix(ElementType element_type, int64_t cols, int64_t rows) const {
  return {element_type, {cols, rows}, irregular ? 3 : 0};
}

Tensor Setup::data(ElementType element_type, int64_t cols, int64_t rows, int exponent_range) {
  return matrix(element_type, cols, rows).fill([&] { return value(element_type, exponent_range); });
}

Tensor Setup::row_list() {
  return Tensor(ElementType::int32, {shape.rows}).fill([&](int64_t i) { return irregular ? below(stored_rows()) : i; });
}

Tensor Setup::row_list_with_holes() {
  const Tensor list = row_list();
  return list.fill([&](int64_t i) { return irregular && below(4) == 0 ? -1 : list(i); });
}

Tensor Setup::labels() {
  return Tensor(ElementType::int32, {shape.rows}).fill([&] { return below(shape.centers); });
}

Tensor Setup::weights(int64_t count) {
  return Tensor(ElementType::float64, {count}).fill([&] {
    if (values == Values::ties) return static_cast<double>(below(3)) / 2;
    const double weight = 2 * uniform();
    return values == Values::ragged ? std::ldexp(weight, -static_cast<int>(below(30))) : weight;
  });
}

}  // namespace nearkit::check
