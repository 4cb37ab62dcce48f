#pragma once

#include <string>

#include "cli/files.h"
#include "nearkit/kmeans.h"

namespace nearkit::cli {

/// For `kmeans --plot`. Checks `path` now, and draws in files.commit(), by when `fit` must be filled in.
/// `row_of` gives one row of the role "data". An empty path is a plot that was not asked for.
void add_kmeans_plot(Files& files, const std::string& path, const std::function<MatrixView(int64_t)>& row_of,
                     const KMeansResult& fit, Metric metric);

}  // namespace nearkit::cli
