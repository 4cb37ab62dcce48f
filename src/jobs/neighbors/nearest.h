#pragma once

#include "jobs/neighbors/bindings.h"
#include "jobs/neighbors/search.h"
#include "nearkit/nearest.h"

namespace nearkit::detail {

/// Of the methods, `screen` forces bytes or floats, and differences stands for no screen at all.
NearestResult nearest(const MatrixView& base, const std::optional<MatrixView>& queries, const NearestOptions& options,
                      const Methods& methods, const NeighborRoom& room = {});

/// For a search that passed check_search(). The room is as in nearest_into.
NearestResult nearest(Context& context, const SearchInput& input, const Packing& prepared, int64_t k,
                      const Methods& methods, const NeighborRoom& room = {});

/// Returns what was found, unless there is a room to move it to.
NearestResult deliver(const Context& context, NearestResult found, const NeighborRoom& room);

}  // namespace nearkit::detail
