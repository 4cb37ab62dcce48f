#include "jobs/neighbors/search.h"

#include <utility>

#include "data/checks.h"
#include "data/memory.h"
#include "jobs/neighbors/sweep.h"
#include "runtime/fault.h"
#include "runtime/tuning.h"
#include "search/screen_choice.h"

namespace nearkit::detail {
namespace {

/// Up to this many queries make one block, which meets a small packed range while that is still in cache.
constexpr int64_t kFewQueries = 128, kSmallRangeBytes = 4 << 20;

constexpr int64_t kMostProbes = 8, kIndexProbeNeighbors = 10;

/// Evenly spread rows of a dataset.
Dataset sample_of(Target host, const Dataset& dataset, int64_t count) {
  const MatrixView& view = dataset.raw.view();
  return dataset.collapsed(host,
                           {view.data(), view.type(), count, view.cols(),
                            view.row_stride_bytes() * (view.rows() / count), view.col_stride_bytes()},
                           nullptr);
}

/// Fewer queries would leave the lanes of a crowded sweep empty.
constexpr int64_t kLeastCrowdedQueries = 16;

/// Tries a packed range on a few queries, and tells whether its doubts cost less than the next screen would.
bool screen_pays(Context& context, const Base& base, const PackedBase& packed, const Dataset& probes, int64_t k) {
  const bool bytes = packed.type() == ElementType::uint8;
  TopLists lists(context, base, probes, k);
  const int64_t doubts = screen_sweep(context, packed, lists) - k * probes.rows(), rows = packed.range().count;
  // A doubtful row counts twice, as it is also listed and comes from memory. The next screen would leave a few as well.
  constexpr int64_t kFewDoubts = 4;
  return ScreenChoice(
             context.target(), base.dataset,
             {bytes ? ScreenKind::bytes : ScreenKind::floats, bytes ? ScreenKind::floats : ScreenKind::differences},
             true)
      .pays({.scanned = rows * probes.rows(), .confirmed = 2 * (doubts - kFewDoubts * probes.rows())}, rows);
}

/// Packs the first packed range, of up to rows_of(type) rows, and so settles the type of all.
template <class RowsOf>
void pack_first(Context& context, const Base& base, const Methods& methods, const Dataset& probes, int64_t k,
                const RowsOf& rows_of, PackedBase& packed) {
  const bool forced = methods.screen == ScreenKind::bytes;
  if (base.cols() <= kMaxByteCols && (forced || (!methods.screen && methods.bytes.value_or(true)))) {
    packed.pack(context, base, {0, rows_of(ElementType::uint8)}, ElementType::uint8);
    if (forced || screen_pays(context, base, packed, probes, std::min(k, packed.range().count))) return;
  }
  packed.pack(context, base, {0, rows_of(ElementType::float32)}, ElementType::float32);
  if (methods.screen || base.metric() == Metric::dot || base.cols() > kMaxTransposedCols) return;
  packed.set_crowded(!screen_pays(context, base, packed, probes, std::min(k, packed.range().count)));
}

/// Takes the most memory that is to be had for one packed range, up to what all the rows need in float32.
int64_t claim_packed_bytes(Context& context, const Base& base, int64_t queries, int64_t k) {
  const int64_t row_bytes = PackedBase::row_bytes(context.kernel_target(), base.cols(), ElementType::float32);
  int64_t bytes = round_up(std::min(base.rows(), RowRange::kMaxRows), kRowPadding) * row_bytes;
  if (queries <= kFewQueries) bytes = std::min(bytes, std::max(kSmallRangeBytes, (256 * k) * row_bytes));
  while (bytes >= kRowPadding * row_bytes) {
    if (context.optional_memory(bytes)) return bytes;
    bytes = bytes / 8 * 7;
  }
  return 0;
}

bool suits_crowded_sweep(const Context& context, const TopLists& lists, const PackedBase& packed) {
  const int64_t queries = lists.queries().rows();
  return packed.crowded() && queries >= kLeastCrowdedQueries &&
         context.fits(crowded_sweep_bytes(queries, lists.base().cols()));
}

/// Does the sweep only if it is the screened one, and otherwise says which is to be done.
Sweep pack_and_search(Context& context, TopLists& lists, const Methods& methods) {
  const Base& base = lists.base();
  const int64_t queries = lists.queries().rows(), bytes = claim_packed_bytes(context, base, queries, lists.k());
  if (bytes == 0) return Sweep::direct;

  // Equal packed ranges, so that the last is not too short to set tight limits.
  const auto rows_of = [&](ElementType type) {
    const int64_t fit = bytes / PackedBase::row_bytes(context.kernel_target(), base.cols(), type);
    const int64_t most = std::clamp<int64_t>(fit / kRowPadding * kRowPadding, kRowPadding, RowRange::kMaxRows);
    return ceil_div(base.rows(), ceil_div(base.rows(), most));
  };
  PackedBase packed;
  const Dataset probes =
      sample_of(context.target(), lists.queries(), std::clamp<int64_t>(queries / 16, 1, kMostProbes));
  pack_first(context, base, methods, probes, lists.k(), rows_of, packed);
  // A crowded sweep has no use for the packed range, and may need its room.
  context.release_memory(bytes);
  if (suits_crowded_sweep(context, lists, packed)) return Sweep::crowded;
  for (int64_t begin = 0, rows = packed.range().count; begin < base.rows(); begin += rows) {
    if (begin > 0) packed.pack(context, base, {begin, std::min(rows, base.rows() - begin)}, packed.type());
    screen_sweep(context, packed, lists);
  }
  return Sweep::screened;
}

/// The same for any base.
Sweep try_screened_sweep(Context& context, TopLists& lists, std::span<const PackedBase> prepared,
                         const Methods& methods) {
  const Base& base = lists.base();
  const int64_t queries = lists.queries().rows();
  if (methods.screen == ScreenKind::differences) return base.metric() == Metric::dot ? Sweep::direct : Sweep::crowded;
  const bool suits = !prepared.empty() && prepared[0].suits(context.kernel_target());
  const bool worth_it = lists.k() <= base.rows() / 8 && (suits || queries > context.target().tuning().direct_queries);
  // The threads' scratch is counted already.
  const int64_t bytes =
      sweep_bytes(context, base, queries, lists.k()) - scratch_bytes(context.workers(), base.rows(), base.cols());
  if (methods.direct || !(methods.screen || worth_it) || !context.optional_memory(std::max<int64_t>(bytes, 0)))
    return Sweep::direct;
  if (!suits) return pack_and_search(context, lists, methods);
  if (suits_crowded_sweep(context, lists, prepared[0])) return Sweep::crowded;
  for (const PackedBase& packed : prepared) screen_sweep(context, packed, lists);
  return Sweep::screened;
}

}  // namespace

void check_search(const MatrixView& base, const MatrixView& queries, int64_t k) {
  if (k < 1 || k > base.rows()) {
    refuse("base", "k is ", k, ", but must be from 1 to the number of rows, which is ", base.rows());
  }
  if (queries.cols() != base.cols()) {
    refuse("queries", "there are ", queries.cols(), " columns, but the base has ", base.cols());
  }
  check_result_size("neighbours", queries.rows(), k);
}

std::vector<PackedBase> pack_base(Context& context, const Base& base, const Methods& methods) {
  std::vector<PackedBase> ranges(ceil_div(base.rows(), RowRange::kMaxRows));
  const int64_t rows = ceil_div(base.rows(), std::ssize(ranges));
  int64_t claimed = 0;
  const auto rows_of = [&](ElementType type) {
    const int64_t bytes = base.rows() * PackedBase::row_bytes(context.kernel_target(), base.cols(), type);
    context.require_memory(bytes - std::exchange(claimed, bytes));
    return rows;
  };
  const Dataset probes = sample_of(context.target(), base.dataset, std::min(base.rows(), kMostProbes));
  pack_first(context, base, methods, probes, kIndexProbeNeighbors, rows_of, ranges[0]);
  for (int64_t i = 1; i < std::ssize(ranges); ++i) {
    ranges[i].pack(context, base, {i * rows, std::min(rows, base.rows() - i * rows)}, ranges[0].type());
  }
  return ranges;
}

Sweep search_base(Context& context, TopLists& lists, std::span<const PackedBase> prepared, const Methods& methods) {
  const Sweep sweep = try_screened_sweep(context, lists, prepared, methods);
  if (sweep == Sweep::direct) direct_sweep(context, lists);
  if (sweep == Sweep::crowded) crowded_sweep(context, lists);
  return sweep;
}

}  // namespace nearkit::detail
