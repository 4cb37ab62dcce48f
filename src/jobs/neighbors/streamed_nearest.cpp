// Each chunk of the base is searched by itself, and its neighbours are merged with those of the chunks before.
#include "data/memory.h"
#include "data/parts/chunk_runner.h"
#include "jobs/neighbors/nearest.h"
#include "jobs/neighbors/top_lists.h"

namespace nearkit {
namespace detail {
namespace {

/// Each chunk finds k neighbours anew for every query, so larger chunks are cheaper. They take this much for each row
/// of the base.
constexpr int64_t kBytesPerBaseRow = 24;

/// About the most that a thread's screening takes.
constexpr int64_t kSweepBytes = 2 << 20;

/// Both hold keys.
void merge(Context& context, const NearestResult& part, int64_t begin, NearestResult& all) {
  const int64_t count = part.indices.cols;
  context.for_blocks(all.indices.rows, static_cast<int>(ceil_div(16384, count)), [&](const Block& block, int) {
    std::vector<Neighbor> found(count);
    for (int64_t query = block.begin; query < block.begin + block.size; ++query) {
      for (int64_t i = 0; i < count; ++i) found[i] = {part.distances(query, i), begin + part.indices(query, i)};
      TopLists::insert(all, query, found);
    }
  });
}

}  // namespace
}  // namespace detail

NearestResult nearest(RowSource& source, const MatrixView& query_view, const NearestOptions& options) {
  using namespace detail;
  Context context(options.execution, "nearest");
  const Methods methods = Methods::from_environment();
  const MatrixView outline = outline_of(source);
  check_search(outline, query_view, options.k);
  check_outline("base", outline);
  const Dataset queries = named_dataset(context, "queries", query_view, options.metric);
  const Mask mask(context, options.allowed, outline.rows());
  check_allowed(mask, false, options.k);

  const int64_t count = queries.rows(), k = options.k, cols = outline.cols(), list_bytes = TopLists::bytes(count, k);
  ChunkRunner runner(context, source,
                     {.stage = "nearest",
                      .kept_bytes = list_bytes,
                      .fixed_bytes = list_bytes + context.workers() * (TopLists::scratch_bytes(cols, k) + kSweepBytes),
                      .row_bytes = PackedBase::row_bytes(context.target(), cols, ElementType::float32),
                      .chunk_bytes = 2 * kChunkBytes + kBytesPerBaseRow * outline.rows()});
  NearestResult all = TopLists::empty_lists(context, count, k);
  runner.run([&](Context& inner, const MatrixView& chunk, int64_t begin) {
    const Mask part = mask.part(begin, chunk.rows());
    if (part.count() == 0) return;
    const Base base =
        Base::of(inner, chunk, options.metric, std::span(part.flags(), part.is_full() ? 0 : chunk.rows()));
    NearestResult found = detail::nearest(inner, {base, queries, part}, {}, std::min(k, part.count()), methods);
    // A product and its key are each other's negative.
    merge(inner, TopLists::finish(std::move(found), options.metric), begin, all);
  });
  return context.finish(TopLists::finish(std::move(all), options.metric));
}

}  // namespace nearkit
