#include "search/pairs/list.h"

#include "kernels/lists.h"
#include "kernels/pairs.h"
#include "runtime/storage.h"

namespace nearkit::detail {
namespace {

using enum ElementType;
using kernels::kPanelCenters;
using kernels::kRunningBlock;

int64_t row_pairs(int64_t centers) { return std::min(PairList::kRowPairs, centers); }

}  // namespace

PairList::PairList(const Chunks& chunks, int64_t most_centers)
    : chunks_(chunks),
      marks_(chunks.queue(), uint64, chunks.plan().chunk_rows * ceil_div(most_centers, kPanelCenters)),
      ends_(chunks.queue(), int64, round_up(chunks.plan().chunk_rows, kRunningBlock)),
      rows_(chunks.queue(), int32, chunks.plan().chunk_rows * row_pairs(most_centers) + 2 * most_centers),
      centers_(chunks.queue(), int32, capacity()),
      lower_(chunks.queue(), float32, capacity()),
      upper_(chunks.queue(), float32, capacity()),
      distances_(chunks.queue(), float64, capacity()) {}

Footprint PairList::footprint(int64_t most_centers) {
  constexpr int64_t kPairBytes = kBytes<int32_t, int32_t, float, float, double>;
  constexpr int64_t kEndBytes = 2 * kBytes<int64_t>;  // With the temporary of count_marks.
  const int64_t marks = ceil_div(most_centers, kPanelCenters) * kBytes<uint64_t>;
  return {.scratch = marks + kEndBytes + row_pairs(most_centers) * kPairBytes,
          .fixed = kRunningBlock * kEndBytes + 2 * most_centers * kPairBytes,
          .widest = std::max(marks, kRowPairs * kBytes<double>)};
}

Array PairList::begin(const Block& chunk, int64_t centers) {
  return marked_ = marks_.view({{chunk.size}, {ceil_div(centers, kPanelCenters), chunks_.padded(chunk)}});
}

void PairList::count(int least) const {
  Kernel<kernels::CountMarks>(
      chunks_.target(), uint64)({marked_, least, ends_.matrix(ceil_div(marked_.cols(), kRunningBlock), kRunningBlock)});
}

Pairs PairList::window(int64_t first, int64_t size) const {
  const Pairs pairs{
      first, rows_.first(size), centers_.first(size), lower_.first(size), upper_.first(size), distances_.first(size)};
  Kernel<kernels::ListPairs>(chunks_.target(), uint64)({marked_, ends(), first, pairs.rows, pairs.centers});
  return pairs;
}

}  // namespace nearkit::detail
