// Under l2 and in few columns, a k-d tree gives the same bits as a sweep of the base, and mostly sooner.
#pragma once

#include "jobs/neighbors/base.h"
#include "nearkit/nearest.h"
#include "tree/point_tree.h"

namespace nearkit::detail {

/// The tree for an index, if the base suits one and the memory allows.
std::optional<PointTree> prepare_tree(Context& context, const Base& base, const Methods& methods);

/// Searches the prepared tree, or a new one if there are enough queries to repay it. Returns nothing where a sweep is
/// the better way, or where a method is forced. Takes checked queries.
std::optional<NearestResult> search_tree(Context& context, const Base& base, const std::optional<PointTree>& prepared,
                                         const MatrixView& queries, int64_t k, const Methods& methods);

}  // namespace nearkit::detail
