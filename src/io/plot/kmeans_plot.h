#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "io/image/image.h"
#include "nearkit/kmeans.h"

namespace nearkit::io {

/// Fills the span with one row of the data, as the fit saw it.
using RowReader = std::function<void(int64_t row, std::span<double>)>;

/// The clusters beside the score per iteration. `names` has one for each column, or none.
Image plot_kmeans(const RowReader& read_row, const KMeansResult& fit, const std::vector<std::string>& names);

}  // namespace nearkit::io
