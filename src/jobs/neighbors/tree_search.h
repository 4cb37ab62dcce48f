// Under l2 and in few columns, a tree gives the same bits as a sweep of the base, and mostly sooner. How much it rules
// out depends on the rows, so a few queries try it first.
#pragma once

#include "jobs/neighbors/neighbor_lists.h"
#include "nearkit/nearest.h"
#include "tree/rtree.h"

namespace nearkit::detail {

/// The tree for an index, if it pays for queries like the base's own rows, and the memory allows.
std::optional<RTree> prepare_tree(Context& context, const Base& base, const Methods& methods);

/// Searches the prepared tree, or a new one if there are enough queries to repay it. Returns false, and leaves the
/// lists as they were, where a sweep is the better way.
bool search_tree(Context& context, NeighborLists& lists, const std::optional<RTree>& prepared, const Methods& methods);

/// The k nearest by the tiles of a PointTree, where those are the better way. They take no mask.
std::optional<NearestResult> search_in_tiles(Context& context, const SearchInput& input, int64_t k, bool prepared,
                                             const Methods& methods);

/// Offers the tree's rows to the lists.
void walk_tree(Context& context, const RTree& tree, NeighborLists& lists);

}  // namespace nearkit::detail
