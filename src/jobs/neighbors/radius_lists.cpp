#include "jobs/neighbors/radius_lists.h"

#include "runtime/large_vector.h"

namespace nearkit::detail {

void RadiusLists::store(int64_t query, std::span<const Neighbor> found) {
  if (const int64_t pairs = pairs_ += std::ssize(found); pairs > most_pairs_) throw TooMany{pairs, pairs};
  lists_[query].insert(lists_[query].end(), found.begin(), found.end());
}

WithinResult RadiusLists::take(Context& context) {
  WithinResult result;
  result.offsets.reserve(lists_.size() + 1);
  result.offsets.push_back(0);
  for (const std::vector<Neighbor>& list : lists_) result.offsets.push_back(result.offsets.back() + std::ssize(list));
  resize_large(context, result.indices, pairs_);
  resize_large(context, result.distances, pairs_);
  constexpr int64_t kPairsInTask = 1 << 16;
  const int64_t queries = std::ssize(lists_);
  const auto block_rows = static_cast<int>(ceil_div(kPairsInTask, pairs_ / queries + 1));
  context.for_blocks(queries, block_rows, [&](const Block& block, int) {
    for (int64_t query = block.begin; query < block.begin + block.size; ++query) {
      std::vector<Neighbor> list = std::move(lists_[query]);
      if (!std::is_sorted(list.begin(), list.end())) std::sort(list.begin(), list.end());
      for (int64_t at = result.offsets[query]; const Neighbor& neighbor : list) {
        result.indices[at] = neighbor.index;
        result.distances[at++] = reported(neighbor.key, base().metric());
      }
    }
  });
  return result;
}

}  // namespace nearkit::detail
