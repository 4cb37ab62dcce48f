#include "search/pairs/list.h"

#include "kernels/lists.h"
#include "kernels/pairs.h"
#include "runtime/storage.h"

namespace nearkit::detail {
namespace {

using enum ElementType;
using kernels::kPanelCenters;
using kernels::kRunningBlock;

/// Of a row.
int64_t count_stretches(int64_t centers, int64_t span) { return ceil_div(ceil_div(centers, kPanelCenters), span); }

}  // namespace

PairList::PairList(const Chunks& chunks, int64_t most_centers, const ListShape& shape)
    : chunks_(chunks),
      most_span_(shape.span),
      marks_(chunks.queue(), uint64, chunks.plan().chunk_rows * ceil_div(most_centers, kPanelCenters)),
      ends_(chunks.queue(), int64,
            round_up(chunks.plan().chunk_rows * count_stretches(most_centers, shape.span), kRunningBlock)),
      rows_(chunks.queue(), int32,
            chunks.plan().chunk_rows * std::min(shape.row_pairs, most_centers) + 2 * most_centers),
      centers_(chunks.queue(), int32, capacity()),
      lower_(chunks.queue(), float32, capacity()),
      upper_(chunks.queue(), float32, capacity()),
      distances_(chunks.queue(), float64, capacity()) {}

Footprint PairList::footprint(int64_t most_centers, const ListShape& shape) {
  constexpr int64_t kEndBytes = 2 * kBytes<int64_t>;  // With the temporary of count_marks.
  constexpr int64_t kMostStretches = 4'000'000;       // That a kernel can search.
  const int64_t pair_bytes = kBytes<int32_t, int32_t, float, float, double> + shape.more_pair_bytes;
  const int64_t marks = ceil_div(most_centers, kPanelCenters) * kBytes<uint64_t>;
  const int64_t stretches = count_stretches(most_centers, shape.span), pairs = std::min(shape.row_pairs, most_centers);
  return {.scratch = marks + stretches * kEndBytes + pairs * pair_bytes,
          .fixed = kRunningBlock * kEndBytes + 2 * most_centers * pair_bytes,
          .widest = std::max({marks, pairs * pair_bytes, (stretches - 1) * (kMaxArrayBytes / kMostStretches)})};
}

Array PairList::begin(const Block& chunk, int64_t centers, int32_t problems) {
  problems_ = problems;
  centers_each_ = static_cast<int32_t>(centers);
  stretches_ = chunk.size * count_stretches(centers, most_span_);
  return marked_ = marks_.view({{chunk.size}, {ceil_div(centers, kPanelCenters), chunks_.padded(chunk)}});
}

void PairList::count(int least) const {
  Kernel<kernels::CountMarks>(chunks_.target(), uint64)(
      {marked_, span(), least, ends_.matrix(ceil_div(stretches_, kRunningBlock), kRunningBlock)});
}

Pairs PairList::window(int64_t first, int64_t size) const {
  const Pairs pairs{
      first, rows_.first(size), centers_.first(size), lower_.first(size), upper_.first(size), distances_.first(size)};
  Kernel<kernels::ListPairs>(
      chunks_.target(), uint64)({marked_, span(), ends(), first, problems_, centers_each_, pairs.rows, pairs.centers});
  return pairs;
}

}  // namespace nearkit::detail
