#include "sums/limbs.h"

#include <bit>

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

}  // namespace nearkit::detail
