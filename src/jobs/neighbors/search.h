// Chooses how to search a base: with which screen, and how much of it at a time.
#pragma once

#include <vector>

#include "jobs/neighbors/top_lists.h"

namespace nearkit::detail {

/// Throws unless the base can give k neighbours to these queries. Looks at shapes only.
void check_search(const MatrixView& base, const MatrixView& queries, int64_t k);

/// Packs the whole base, with the screen that suits queries like its own rows.
std::vector<PackedBase> pack_base(Context& context, const Base& base, const Methods& methods);

enum class Sweep { direct, screened, crowded };

/// Offers the base to the lists. Packed ranges that suit the context's target are used, and otherwise the base is
/// packed.
Sweep search_base(Context& context, TopLists& lists, std::span<const PackedBase> prepared, const Methods& methods);

}  // namespace nearkit::detail
