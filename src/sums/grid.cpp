#include "sums/grid.h"

#include <bit>

namespace nearkit::detail {

Grid::Grid(const Range& values, int finest_weight, int64_t terms) : shift(overflow_shift(values.top())) {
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
