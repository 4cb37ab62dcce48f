// Chooses how to search a base: in a tree or with which screen, and how much of it at a time.
#pragma once

#include <vector>

#include "jobs/neighbors/neighbor_lists.h"
#include "tree/rtree.h"

namespace nearkit::detail {

/// Throws unless the base can give k neighbours to these queries, or without any to its own rows. Looks at shapes only.
void check_search(const MatrixView& base, const std::optional<MatrixView>& queries, int64_t k);
void check_query_width(const MatrixView& base, const MatrixView& queries);
/// The same for the rows that are allowed.
void check_allowed(const Mask& mask, bool own_rows, int64_t k);

/// Checks a caller's queries and mask. Without queries, they are the base's own rows.
class CheckedInput {
 public:
  CheckedInput(Context& context, const Base& base, const std::optional<MatrixView>& queries, const VectorView& allowed)
      : queries_(queries ? searched_dataset(context, "queries", *queries, base.metric()) : base.dataset),
        input_{base, queries_, Mask(context, allowed, base.rows()),
               queries ? std::nullopt : std::optional<int64_t>(0)} {}
  CheckedInput(const CheckedInput&) = delete;
  CheckedInput& operator=(const CheckedInput&) = delete;

  operator const SearchInput&() const { return input_; }

 private:
  Dataset queries_;
  SearchInput input_;
};

class KeptBase;
class ProjectedBase;

/// What an index keeps besides its rows: a tree or else packed ranges, its place on a device, and projected rows. A
/// plain call has none.
struct Packing {
  std::optional<RTree> tree{};
  std::vector<PackedBase> ranges{};
  std::shared_ptr<KeptBase> on_device{};
  std::shared_ptr<ProjectedBase> projected{};
};

/// Packs the whole base, with the screen that suits queries like its own rows.
std::vector<PackedBase> pack_base(Context& context, const Base& base, const Methods& methods);

enum class Sweep { direct, screened, crowded, cosine, tree, device };

/// Offers the base to the lists. What is prepared is used if it suits the search and the context's target. A
/// GPU takes only searches by radius this way.
Sweep search_base(Context& context, NeighborLists& lists, const Packing& prepared, const Methods& methods);

}  // namespace nearkit::detail
