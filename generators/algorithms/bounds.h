// Carries each row's distance bounds over a move of the centers.
#pragma once

#include "algorithms/common.h"

namespace nearkit::algorithms {

/// Updates upper(row) and lower(row, group) in place by the triangle inequality, rounding outwards. Bit g of
/// doubts(row) is set when group g may now hold a center as near as the row's own.
struct LoosenedBounds {
  Func upper{"upper"}, lower{"lower"}, doubts{"doubts"};
  RDom groups;
};

inline LoosenedBounds loosen_bounds(const ImageParam& labels, const ImageParam& center_shifts,
                                    const ImageParam& group_shifts) {
  LoosenedBounds s{.groups = RDom(0, extent(group_shifts))};
  s.upper(row) = undef<float>();
  s.upper(row) = (s.upper(row) + center_shifts(clamp(labels(row), 0, extent(center_shifts) - 1))) * (1 + 0x1p-22f);
  s.lower(row, panel) = undef<float>();
  s.lower(row, panel) = s.lower(row, panel) * (1 - 0x1p-22f) - group_shifts(panel);
  const Expr none = cast<uint32_t>(0), bit = cast<uint32_t>(1) << cast<uint32_t>(s.groups);
  s.doubts(row) = none;
  s.doubts(row) = s.doubts(row) | select(s.lower(row, s.groups) <= s.upper(row), bit, none);
  return s;
}

}  // namespace nearkit::algorithms
