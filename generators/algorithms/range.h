// The span of binary digits that a set of floats occupies.
#pragma once

#include "algorithms/common.h"

namespace nearkit::algorithms {

/// range() = {the largest magnitude, the finest step}, both as magnitude_bits. Every value is a multiple of the
/// largest power of two that is at most the finest step. The step is stored minus one, so that zeros never win.
struct ValueRange {
  Func range{"range"};
  RDom r;
};

inline ValueRange value_range(const ImageParam& rows) {
  ValueRange s;
  s.r = RDom(0, extent(rows, 0), 0, extent(rows, 1));
  const Type type = rows.type(), bits = Int(type.bits());
  const Expr magnitude = magnitude_bits(rows(s.r.x, s.r.y));
  // Clearing the lowest set bit and subtracting leaves that bit's value, or half or more of a power of two.
  const Expr step = strict_float(reinterpret(type, magnitude) - reinterpret(type, magnitude & (magnitude - 1)));
  s.range() = {cast(bits, 0), bits.max()};
  s.range() = {max(s.range()[0], magnitude), min(s.range()[1], (magnitude_bits(step) - 1) & bits.max())};
  return s;
}

}  // namespace nearkit::algorithms
