// A search by the pipeline of pairs. Queries are its rows, and each range of the base in turn its centers. What 8 bits
// leave gets its float64 distance, and is selected on the device.
#pragma once

#include "jobs/neighbors/bindings.h"
#include "jobs/neighbors/device/base.h"
#include "jobs/neighbors/neighbor_lists.h"

namespace nearkit::detail {

/// Whether the context's GPU searches these rows. The host keeps its own few columns, for which it has trees.
bool suits_device(const Context& context, const Base& base, const MatrixView& queries, const Methods& methods);

/// `kept` is null unless the base is an index's.
void nearest_on_device(Context& context, const SearchInput& input, KeptBase* kept, int64_t k, const Methods& methods,
                       const NeighborRoom& room);

/// Gives the lists all the rows within their radius.
void within_on_device(Context& context, NeighborLists& lists, KeptBase* kept, const Methods& methods);

}  // namespace nearkit::detail
