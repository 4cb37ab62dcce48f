#pragma once

#include "nearkit/silhouette.h"

namespace nearkit::detail {

/// The rows that silhouette_score uses, rising. A caller that streams its rows fetches just these.
std::vector<int64_t> silhouette_sample(int64_t rows, const SilhouetteOptions& options);

}  // namespace nearkit::detail
