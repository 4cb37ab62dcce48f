// The plane in which a set of rows spreads the most.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "io/plot/canvas.h"
#include "nearkit/matrix.h"

namespace nearkit::io {

struct Projection {
  std::vector<double> mean;
  /// The first two principal components. Each has its largest entry positive, or is zero if no variance is left.
  std::array<std::vector<double>, 2> components;
  std::array<double, 2> variance_shares{};

  [[nodiscard]] Point operator()(std::span<const double> row) const;
};

Projection principal_plane(Matrix<double> rows);

}  // namespace nearkit::io
