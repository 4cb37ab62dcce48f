#pragma once

#include "jobs/neighbors/search.h"
#include "nearkit/nearest.h"

namespace nearkit::detail {

/// Of the methods, `screen` forces bytes or floats, and differences stands for no screen at all.
NearestResult nearest(const MatrixView& base, const std::optional<MatrixView>& queries, const NearestOptions& options,
                      const Methods& methods);

/// For a search that passed check_search().
NearestResult nearest(Context& context, const SearchInput& input, const Packing& prepared, int64_t k,
                      const Methods& methods);

}  // namespace nearkit::detail
