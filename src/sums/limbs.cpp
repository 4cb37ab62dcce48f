#include "sums/limbs.h"

#include <bit>
#include <limits>

namespace nearkit::detail {
namespace {

/// Where weight * value could underflow, the values are raised as far as they and the factor have room for.
int choose_shift(const Range& values, int finest_weight) {
  if (values.top() <= kHighestTop && values.finest + finest_weight < kFinestExponent) {
    return std::max(values.top() - kHighestTop, -1000);
  }
  return overflow_shift(values.top());
}

}  // namespace

Limbs::Limbs(const Range& values, int finest_weight, int64_t terms) : shift(choose_shift(values, finest_weight)) {
  const int bits = std::min(50, 63 - static_cast<int>(std::bit_width(static_cast<uint64_t>(terms))));
  const int top = values.top() - shift + kHeadroomBits;
  int exponent = std::max(std::min(values.finest, values.top()) - shift + finest_weight, kFinestExponent);
  units.push_back(std::ldexp(1.0, exponent));
  while (exponent < top) {
    exponent += bits;
    units.push_back(std::ldexp(1.0, exponent));
  }
}

double rounded_sum(const int64_t* limbs, int64_t stride, std::span<const int> exponents) {
  __extension__ using Wide = __int128;
  const auto bits = [&](int64_t limb) { return exponents[limb + 1] - exponents[limb]; };
  // From the top down, until the limbs that remain can no longer cancel the leading digits.
  constexpr Wide kEnough = Wide{1} << 72;
  int64_t last = std::ssize(exponents) - 1;
  Wide leading = limbs[last * stride];
  while (last > 0 && leading < kEnough && leading > -kEnough) {
    --last;
    leading = (leading << bits(last)) + limbs[last * stride];
  }
  // Those only carry, and set the lowest bit if they leave a fraction.
  Wide carry = 0;
  bool fraction = false;
  for (int64_t limb = 0; limb < last; ++limb) {
    const Wide sum = carry + limbs[limb * stride];
    carry = sum >> bits(limb);
    fraction |= sum != carry << bits(limb);
  }
  leading = (leading + carry) | (fraction ? 1 : 0);
  const double sum = std::ldexp(static_cast<double>(leading), exponents[last]);
  const int surplus = kFinestExponent - exponents[last];
  if (surplus <= 0 || std::abs(sum) > std::numeric_limits<double>::min()) return sum;
  // A subnormal number has fewer digits, and was rounded twice.
  if (surplus > 126) return 0;
  const Wide nearest = (leading + (Wide{1} << (surplus - 1)) - 1 + (leading >> surplus & 1)) >> surplus;
  return std::ldexp(static_cast<double>(nearest), kFinestExponent);
}

}  // namespace nearkit::detail
