#pragma once

#include <string>

#include "cli/files.h"
#include "nearkit/kmeans.h"

namespace nearkit::cli {

/// For `kmeans --plot`. Checks `path` now, and draws in files.commit(), by when `data` and `fit` must be filled in.
/// `data` is what the role "data" gave. An empty path is a plot that was not asked for.
void add_kmeans_plot(Files& files, const std::string& path, const MatrixView& data, const KMeansResult& fit,
                     Metric metric);

}  // namespace nearkit::cli
