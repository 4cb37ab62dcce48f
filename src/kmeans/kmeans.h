#pragma once

#include "nearkit/kmeans.h"
#include "search/methods.h"

namespace nearkit::detail {

/// nearkit::kmeans, by chosen methods.
KMeansResult kmeans(const MatrixView& data, int64_t k, const KMeansOptions& options, const Methods& methods);

}  // namespace nearkit::detail
