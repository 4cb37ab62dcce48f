// One pass of all the queries over a stretch of the base. A task is a block of queries and a part of the stretch.
#pragma once

#include "neighbors/top_lists.h"

namespace nearkit::detail {

/// What a sweep allocates, for all its threads.
int64_t sweep_bytes(const Context& context, const Base& base, int64_t queries, int64_t k);

/// Screens the slab, and confirms what is left. Returns the number of pairs that were confirmed.
int64_t screen_sweep(Context& context, const Slab& slab, TopLists& lists);

/// Confirms every pair.
void direct_sweep(Context& context, TopLists& lists);

}  // namespace nearkit::detail
