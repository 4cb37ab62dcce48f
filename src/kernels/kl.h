// The kernels of KL divergence. A narrow variant needs at least a tile of rows.
#pragma once

#include "kernels/kernel.h"

namespace nearkit::detail::kernels {

struct KlSums {
  static constexpr auto& kRows = table::kl_sums;
  In<RowType, 2> x, y;
  Scalar<double> clip;
  Out<double, 1> sums;
};

struct KlNormalizers {
  static constexpr auto& kRows = table::kl_normalizers;
  In<RowType, 2> x, y;
  Out<double, 1> x_top, y_top, x_sum, y_sum;
};

struct KlLogitSums {
  static constexpr auto& kRows = table::kl_logit_sums;
  In<RowType, 2> x, y;
  In<double, 2> shifts;
  Scalar<double> clip;
  Out<double, 1> sums, clipped;
};

struct KlGradient {
  static constexpr auto& kRows = table::kl_gradient;
  In<RowType, 2> x, y;
  In<double, 2> factors;
  Scalar<double> clip;
  Scalar<int32_t> pulls;
  Out<DerivedType, 2> gradient;  // In float32 for the 16-bit types.
};

}  // namespace nearkit::detail::kernels
