#include "jobs/neighbors/nearest.h"

#include "data/memory.h"
#include "jobs/blocks/assign.h"
#include "jobs/neighbors/copies.h"
#include "jobs/neighbors/device/device_sweep.h"
#include "jobs/neighbors/top_lists.h"
#include "jobs/neighbors/tree_search.h"
#include "sums/score.h"

namespace nearkit {
namespace detail {
namespace {

/// One neighbour in a small base is a label, and labelling keeps no lists. A tree does better on a larger base.
bool is_labelling(const Context& context, const Base& base, const Dataset& queries, int64_t k, const Methods& methods) {
  const int64_t most_rows = base.cols() <= 3 ? 512 : 4096;
  return k == 1 && base.metric() != Metric::dot && base.rows() <= std::min(most_rows, queries.rows() / 4) &&
         !methods.screen && !methods.bytes && !methods.direct && !methods.tree && !context.on_gpu() &&
         context.fits(queries.rows() * kBytes<int32_t> + center_bytes(kLabelingCopies, base.rows(), base.cols()));
}

NearestResult label(Context& context, const Base& base, Dataset queries) {
  const Matrix<double> centers = admit_centers(context, "base", base.dataset.raw.view(), queries);
  const std::vector<int32_t> labels = nearest_centers(context, queries, centers, {});
  NearestResult result = TopLists::empty_lists(context, queries.rows(), 1);
  for_each_distance(context, queries, centers, labels.data(),
                    [&](const Block& block, std::span<const double> distances, int) {
                      std::copy_n(&labels[block.begin], block.size, &result.indices(block.begin, 0));
                      std::ranges::copy(distances, &result.distances(block.begin, 0));
                    });
  return result;
}

/// A few queries take every distance anyway, and checking the base first would read it twice.
NearestResult search_unread(Context& context, const MatrixView& rows, const MatrixView& queries,
                            const NearestOptions& options) {
  try {
    const Dataset checked = named_dataset(context, "queries", queries, options.metric);
    const Base base = Base::unread(context, rows, checked);
    return nearest(context, {base, checked, Mask(context, options.allowed, rows.rows())}, {}, options.k,
                   {.collapse = false, .tree = false, .direct = true});
  } catch (const InvalidInput&) {
    Base::of(context, rows, options.metric, options.allowed);  // It names the base's first fault, if there is one.
    throw;
  }
}

NearestResult nearest_on_host(Context& context, const SearchInput& input, const Packing& prepared, int64_t k,
                              const Methods& methods) {
  const Base& base = input.base;
  const Dataset& queries = input.queries;
  // A thread is started for so many pairs.
  const int64_t busy = 4096 * int64_t{context.workers()};
  const int64_t workers = ceil_div(std::min(std::min(queries.rows(), busy) * std::min(base.rows(), busy), busy), 4096);
  claim_memory(context, base.dataset, 0,
               TopLists::bytes(queries.rows(), k) + workers * TopLists::scratch_bytes(base.cols(), k));
  if (!input.first_own && input.mask.is_full() && is_labelling(context, base, queries, k, methods))
    return label(context, base, queries);
  if (auto found = search_in_tiles(context, input, k, prepared.tree.has_value(), methods)) return std::move(*found);
  TopLists lists(context, without_surplus_copies(context, input, k, methods), k);
  search_base(context, lists, prepared, methods);
  return lists.take();
}

}  // namespace

NearestResult deliver(const Context& context, NearestResult found, const NeighborRoom& room) {
  if (room.indices == nullptr) return found;
  const int64_t bytes = std::ssize(found.indices.values) * kBytes<int64_t>;
  context.deliver(found.indices.values.data(), bytes, room.indices);
  if (room.distances != nullptr) context.deliver(found.distances.values.data(), bytes, room.distances);
  return {};
}

NearestResult nearest(Context& context, const SearchInput& input, const Packing& prepared, int64_t k,
                      const Methods& methods, const NeighborRoom& room) {
  check_allowed(input.mask, input.first_own.has_value(), k);
  if (!suits_device(context, input.base, input.queries.raw.view(), methods)) {
    return deliver(context, nearest_on_host(context, input, prepared, k, methods), room);
  }
  const bool given = room.indices != nullptr;
  if (!given) context.require_memory(TopLists::bytes(input.queries.rows(), k));
  NearestResult result = given ? NearestResult() : TopLists::empty_lists(context, input.queries.rows(), k);
  nearest_on_device(context, input, prepared.on_device.get(), k, methods,
                    given ? room : NeighborRoom{result.indices.values.data(), result.distances.values.data()});
  return result;
}

NearestResult nearest(const MatrixView& base, const std::optional<MatrixView>& queries, const NearestOptions& options,
                      const Methods& methods, const NeighborRoom& room) {
  Context context(options.execution, "nearest");
  check_search(base, queries, options.k);
  context.tune_for(shape_kind(queries.value_or(base).rows(), base.cols(), base.rows()));
  if (queries && queries->rows() <= context.target().tuning().direct_queries && element_size(base.type()) <= 4 &&
      !methods.screen && !methods.tree && !context.on_gpu()) {
    return context.finish(deliver(context, search_unread(context, base, *queries, options), room));
  }
  // Without queries, every row is one, and so has to be sound.
  const Base checked = Base::of(context, base, options.metric, queries ? options.allowed : VectorView());
  return context.finish(
      nearest(context, CheckedInput(context, checked, queries, options.allowed), {}, options.k, methods, room));
}

NearestResult nearest_into(const MatrixView& base, const std::optional<MatrixView>& queries,
                           const NearestOptions& options, const NeighborRoom& room) {
  return nearest(base, queries, options, Methods::from_environment(), room);
}

}  // namespace detail

NearestResult nearest(const MatrixView& base, const MatrixView& queries, const NearestOptions& options) {
  return detail::nearest(base, queries, options, detail::Methods::from_environment());
}

NearestResult nearest(const MatrixView& base, std::nullopt_t queries, const NearestOptions& options) {
  return detail::nearest(base, queries, options, detail::Methods::from_environment());
}

}  // namespace nearkit
