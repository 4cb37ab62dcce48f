// The exact nearest center, with no screen.
#pragma once

#include "kernels/kernel.h"

namespace nearkit::detail::kernels {

/// uint8 rows take uint8 centers and give int32 distances. Other rows are narrow, and both are float64.
struct Argmin {
  static constexpr auto& kRows = table::argmin;
  static constexpr int64_t kMostByteCols = 2048;
  In<RowType, 2> rows;
  In<DerivedType, 2> centers;
  Out<int32_t, 1> labels;
  Out<DerivedType, 1> distances;
};

}  // namespace nearkit::detail::kernels
