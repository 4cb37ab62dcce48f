// One pass of all the queries over a range of the base. A task is a block of queries and a part of the range.
#pragma once

#include "jobs/neighbors/neighbor_lists.h"

namespace nearkit::detail {

/// Searches some packed rows, which begin a panel, in a way that pays only with tight limits. Returns how many of them
/// it has done.
using Shortcut = std::function<int64_t(const Block& queries, RowRange rows)>;

/// What a sweep allocates, for all its threads.
int64_t sweep_bytes(const Context& context, const Base& base, int64_t queries, int64_t k);

/// Screens the packed range, and confirms what is left. Returns the number of pairs that were confirmed.
/// Where the range is the whole base, a shortcut may take most of it.
int64_t screen_sweep(Context& context, const PackedBase& packed, NeighborLists& lists, const Shortcut& shortcut = {});

/// The same for a base against itself, where each pair of rows is screened once. The packed ranges have to come in
/// order. It serves up to `most_rows` of a range at a time, and for a k takes symmetric_row_bytes() more for each.
void symmetric_sweep(Context& context, const PackedBase& packed, NeighborLists& lists, int64_t most_rows);
int64_t symmetric_row_bytes(int64_t k);

/// Confirms every pair.
void direct_sweep(Context& context, NeighborLists& lists);

/// Screens the base without packing it, for a few queries under cosine.
bool suits_cosine_sweep(const Context& context, const NeighborLists& lists);
void cosine_sweep(Context& context, NeighborLists& lists);

/// Screens a base of sparse rows, and confirms what is left. It takes no mask.
void sparse_sweep(Context& context, NeighborLists& lists);

/// Confirms what a screen by differences leaves, where products leave too many doubts. Under l2 or cosine.
void crowded_sweep(Context& context, NeighborLists& lists);
int64_t crowded_sweep_bytes(int64_t queries, int64_t cols);

}  // namespace nearkit::detail
