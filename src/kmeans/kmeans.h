#pragma once

#include "kmeans/share.h"
#include "nearkit/kmeans.h"
#include "search/methods.h"

namespace nearkit::detail {

/// nearkit::kmeans, by chosen methods.
KMeansResult kmeans(const MatrixView& data, int64_t k, const KMeansOptions& options, const Methods& methods);

/// The same on one of several ranks, within Ranks::together, or on streamed rows.
KMeansResult kmeans(Ranks& ranks, FitInput input, int64_t k, const KMeansOptions& options,
                    const Methods& methods = Methods::from_environment());

}  // namespace nearkit::detail
