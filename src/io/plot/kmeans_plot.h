#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "io/image/image.h"
#include "nearkit/kmeans.h"

namespace nearkit::io {

/// Fills the span with one row of the data, in the units of the fit's centers.
using RowReader = std::function<void(int64_t row, std::span<double>)>;

/// One fit among those for a range of k.
struct Trial {
  int64_t k = 0;
  double inertia = 0;
  double silhouette = 0;
};

/// The clusters beside the score per iteration, or beside the trials if there are any. `names` has one for each column,
/// or none, and so has `scales`, by which the fit divided the columns.
Image plot_kmeans(const RowReader& read_row, const KMeansResult& fit, const std::vector<std::string>& names,
                  std::span<const double> scales = {}, std::span<const Trial> trials = {});

}  // namespace nearkit::io
