// Interpolation in plain float64, to judge the library by. It shares no code with the tree or the kernels.
#pragma once

#include <vector>

#include "nearkit/interpolate.h"
#include "runtime/context.h"

namespace nearkit::check {

/// Inputs that the library has accepted. Either the values or the classes are given, and none of them is empty.
struct PlainInputs {
  Matrix<double> points, values;
  std::vector<int64_t> classes;
  int64_t no_class = 0;
};

/// Fills the values or the classes. It walks outwards from each query through the points sorted by one coordinate.
InterpolateResult plain_interpolation(detail::Context& context, const PlainInputs& inputs,
                                      const Matrix<double>& queries, const InterpolateOptions& options);

Matrix<double> cell_centers(int64_t width, int64_t height, const Bounds& bounds);

}  // namespace nearkit::check
