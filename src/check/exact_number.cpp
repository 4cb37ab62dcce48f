#include "check/exact_number.h"

#include <bit>
#include <cmath>
#include <limits>

namespace nearkit::check {
namespace {

/// A finite value as integer * 2^exponent.
struct Parts {
  int64_t integer;
  int exponent = 0;

  explicit Parts(double value) {
    integer = static_cast<int64_t>(std::frexp(value, &exponent) * 0x1p53);
    exponent -= 53;
  }
};

}  // namespace

int lowest_bit(double value) {
  const Parts parts(value);
  return parts.exponent + std::countr_zero(static_cast<uint64_t>(parts.integer));
}

std::pair<int, int> bit_range(const Tensor& values) {
  int lowest = 0, top = 1;
  values.for_each([&](int64_t i, int64_t j, int64_t) {
    if (values(i, j) == 0) return;
    lowest = std::min(lowest, lowest_bit(values(i, j)));
    top = std::max(top, std::ilogb(values(i, j)) + 1);
  });
  return {lowest, top};
}

Tensor make_units(int lowest, int limb_bits, int64_t limbs) {
  return Tensor(ElementType::float64, {limbs + 1}).fill([&](int64_t limb, int64_t) {
    return std::ldexp(1.0, lowest + static_cast<int>(limb) * limb_bits);
  });
}

/// A weight can double a value, splitting can round it up, and digits are signed.
Tensor units_for(std::pair<int, int> range, int limb_bits) {
  return make_units(range.first, limb_bits, detail::ceil_div(range.second + 3 - range.first, limb_bits));
}

Tensor stacked_units(const Tensor& first, int64_t problems, double factor) {
  return Tensor(ElementType::float64, {first.extent(0), problems}).fill([&](int64_t limb, int64_t problem) {
    return first(limb) * std::pow(factor, problem);
  });
}

void ExactNumber::add_product(double a, double b, int64_t times) {
  valid_ = valid_ && std::isfinite(a) && std::isfinite(b);
  if (!valid_) return;
  const Parts first(a), second(b);
  add(Wide{first.integer} * second.integer * times, first.exponent + second.exponent);
}

void ExactNumber::add_units(int64_t count, double unit) { add(count, std::ilogb(unit)); }

void ExactNumber::add(Wide integer, int exponent) {
  if (integer == 0) return;
  const int place = exponent - kLowestExponent, first = place / kDigitBits;
  valid_ = valid_ && place >= 0 && first + 6 <= kDigits;
  if (!valid_) return;
  const Wide factor = Wide{integer < 0 ? -1 : 1} * (int64_t{1} << place % kDigitBits);
  Wide magnitude = integer < 0 ? -integer : integer;
  for (int i = first; magnitude != 0; ++i, magnitude >>= kDigitBits) {
    digits_[i] += factor * static_cast<uint32_t>(magnitude);
  }
}

double ExactNumber::approximate() const {
  if (!valid_) return std::numeric_limits<double>::quiet_NaN();
  // Signed digits of at most half the base, so that the highest one other than 0 outweighs the rest.
  double value = 0;
  Wide carry = 0;
  for (int i = 0; i < kDigits; ++i) {
    carry += digits_[i];
    const auto digit = static_cast<int32_t>(carry);
    carry = (carry - digit) >> kDigitBits;
    if (digit != 0) value += std::ldexp(digit, kLowestExponent + i * kDigitBits);
  }
  return value;
}

}  // namespace nearkit::check
