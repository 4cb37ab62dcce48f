#include "jobs/neighbors/search.h"

#include <utility>

#include "data/checks.h"
#include "data/memory.h"
#include "jobs/neighbors/device/device_sweep.h"
#include "jobs/neighbors/sweep/projected_base.h"
#include "jobs/neighbors/sweep/sweep.h"
#include "jobs/neighbors/sweep/trials.h"
#include "jobs/neighbors/tree_search.h"
#include "runtime/fault.h"
#include "runtime/tuning.h"
#include "search/costs.h"

namespace nearkit::detail {
namespace {

/// Up to this many queries make one block, which meets a small packed range while that is still in cache.
constexpr int64_t kFewQueries = 128, kSmallRangeBytes = 4 << 20;

/// Fewer queries would leave the lanes of a crowded sweep empty.
constexpr int64_t kLeastCrowdedQueries = 16;

/// Packs the first packed range, of up to rows_of(type) rows, and so settles the type of all.
template <class RowsOf>
void pack_first(Context& context, const Methods& methods, const Probes& probes, const Mask& packed_rows,
                const RowsOf& rows_of, PackedBase& packed) {
  const Base& base = probes.input.base;
  const auto pack = [&](ElementType type) { packed.pack(context, base, packed_rows, 0, rows_of(type), type); };
  const bool forced = methods.screen == ScreenKind::bytes;
  if (base.cols() <= kMaxByteCols && (forced || (!methods.screen && methods.bytes.value_or(true)))) {
    pack(ElementType::uint8);
    if (forced || packed.count() == 0 || screen_pays(context, packed, probes)) return;
  }
  pack(ElementType::float32);
  if (methods.screen || packed.count() == 0 || base.metric() == Metric::dot || base.cols() > kMaxTransposedCols) return;
  packed.set_crowded(!screen_pays(context, packed, probes));
}

/// Takes the most memory that is to be had for one packed range, up to what all the rows need in float32.
int64_t claim_packed_bytes(Context& context, const NeighborLists& lists, int64_t rows) {
  const int64_t row_bytes = PackedBase::row_bytes(context.target(), lists.base().cols(), ElementType::float32);
  int64_t bytes = round_up(std::min(rows, RowRange::kMaxRows), kRowPadding) * row_bytes;
  if (lists.queries().rows() <= kFewQueries) {
    bytes = std::min(bytes, std::max(kSmallRangeBytes, 256 * lists.k() * row_bytes));
  }
  while (bytes >= kRowPadding * row_bytes) {
    if (context.optional_memory(bytes)) return bytes;
    bytes = bytes / 8 * 7;
  }
  return 0;
}

bool suits_crowded_sweep(const Context& context, const NeighborLists& lists, const PackedBase& packed) {
  const int64_t queries = lists.queries().rows();
  return packed.crowded() && queries >= kLeastCrowdedQueries &&
         context.fits(crowded_sweep_bytes(queries, lists.base().cols()));
}

/// What the screen is expected to take for a pair, in cycles.
double pair_cycles(const Context& context, const Base& base) {
  return Costs(context.target(), base.dataset, ScreenKind::bytes, true).pair;
}

/// The rows that a symmetric sweep can serve at a time, with their memory claimed, or 0 where it cannot or does not
/// pay.
int64_t claim_symmetric_rows(Context& context, const NeighborLists& lists, const Methods& methods) {
  const Base& base = lists.base();
  if (!lists.input().asks_all_rows() || methods.symmetry == false) return 0;
  // It screens the rows that are not allowed too.
  const Mask& mask = lists.input().mask;
  if (lists.by_radius()) return mask.is_full() ? base.rows() : 0;
  if (!methods.symmetry && 5 * mask.count() < 3 * base.rows()) return 0;
  // Under dot, and for a row that is clamped, a score says nothing about the other direction.
  if (base.metric() == Metric::dot || base.frame.clamps() || base.rows() > RowRange::kMaxRows) return 0;
  constexpr double kCyclesForNeighbor = 3000;
  const double saved = static_cast<double>(base.rows()) / 2 * pair_cycles(context, base);
  if (!methods.symmetry.value_or(saved > kCyclesForNeighbor * static_cast<double>(lists.k()))) return 0;
  // Each turn encodes the queries anew and confirms some of their rows, so short ones would cost more than they save.
  const int64_t row_bytes = symmetric_row_bytes(lists.k()),
                least = methods.symmetry ? 1 : std::min<int64_t>(base.rows(), 2048);
  for (int64_t rows = base.rows(); rows >= least; rows = rows * 7 / 8) {
    const int64_t bytes = round_up(rows, kRowPadding) * row_bytes;
    // The packed range needs its share.
    if (context.fits(2 * bytes) && context.optional_memory(bytes)) return rows;
  }
  return 0;
}

/// Packs and screens a range at a time. It does neither where another sweep is to be done, and says which.
template <class Screen>
Sweep pack_and_screen(Context& context, NeighborLists& lists, const Mask& mask, int64_t leading_cols, Methods methods,
                      const Screen& screen) {
  const Base& base = lists.base();
  const int64_t queries = lists.queries().rows(), bytes = claim_packed_bytes(context, lists, mask.count());
  if (bytes == 0) return Sweep::direct;

  PackedBase packed(leading_cols);
  // Equal packed ranges, so that the last is not too short to set tight limits.
  const auto rows_of = [&](ElementType type) {
    const int64_t fit = bytes / PackedBase::row_bytes(context.target(), packed.cols(base), type);
    const int64_t most = std::clamp<int64_t>(fit / kRowPadding * kRowPadding, kRowPadding, RowRange::kMaxRows);
    return ceil_div(mask.count(), ceil_div(mask.count(), most));
  };
  const Dataset some = sample_of(context.target(), lists.queries(), std::clamp<int64_t>(queries / 8, 1, kMostProbes));
  if (leading_cols > 0) methods.screen = ScreenKind::bytes;
  // So few pairs repay neither a trial nor 8 bits.
  if (!methods.screen && !methods.bytes && std::max(queries, mask.count()) <= kFewQueries) {
    methods.screen = ScreenKind::floats;
  }
  pack_first(context, methods, {{base, some, lists.input().mask}, lists.goal()}, mask, rows_of, packed);
  // A crowded sweep has no use for the packed range, and may need its room.
  context.release_memory(bytes);
  if (suits_crowded_sweep(context, lists, packed)) return Sweep::crowded;
  const int64_t row_bytes = PackedBase::row_bytes(context.target(), packed.cols(base), packed.type());
  const int64_t held = std::min(bytes, rows_of(packed.type()) * row_bytes);
  context.require_memory(held);
  for (;;) {
    if (packed.count() > 0) screen(packed);
    const int64_t next = packed.range().begin + packed.range().count;
    if (next == base.rows()) break;
    packed.pack(context, base, mask, next, rows_of(packed.type()), packed.type());
  }
  context.release_memory(held);
  return Sweep::screened;
}

/// Whether screening all the prepared rows costs less than packing those that are allowed.
bool suits_prepared(const Context& context, const NeighborLists& lists, std::span<const PackedBase> prepared) {
  if (prepared.empty() || !prepared[0].suits(context.target())) return false;
  // In pairs of the screen: packing a row, and reading a packed one from memory.
  constexpr int64_t kPacking = 128, kReading = 4;
  const int64_t allowed = lists.input().mask.count(), others = lists.base().rows() - allowed;
  return static_cast<double>(others) * static_cast<double>(lists.queries().rows() + kReading) <=
         static_cast<double>(allowed * kPacking);
}

/// Does the sweep only if it is a screened one, and otherwise says which is to be done.
Sweep try_screened_sweep(Context& context, NeighborLists& lists, const Packing& packing, const Methods& methods) {
  const std::span<const PackedBase> prepared = packing.ranges;
  const Base& base = lists.base();
  const int64_t queries = lists.queries().rows();
  if (methods.screen == ScreenKind::differences) return base.metric() == Metric::dot ? Sweep::direct : Sweep::crowded;
  const bool suits = suits_prepared(context, lists, prepared);
  const bool worth_it =
      lists.k() <= lists.input().mask.count() / 8 && (suits || queries > context.target().tuning().direct_queries);
  // The threads' scratch is counted already.
  const int64_t bytes =
      sweep_bytes(context, base, queries, lists.k()) - scratch_bytes(context.workers(), base.rows(), base.cols());
  if (methods.direct || !(methods.screen || worth_it) || !context.optional_memory(std::max<int64_t>(bytes, 0)))
    return Sweep::direct;
  if (!suits && !methods.screen && !methods.bytes && !methods.symmetry && suits_cosine_sweep(context, lists)) {
    cosine_sweep(context, lists);
    return Sweep::cosine;
  }
  const int64_t leading_cols = methods.screen || methods.bytes == false ? 0 : choose_leading_cols(context, lists);
  const bool as_prepared = suits && (leading_cols == 0 || !context.fits(kSmallRangeBytes));
  if (as_prepared && suits_crowded_sweep(context, lists, prepared[0])) return Sweep::crowded;

  const int64_t symmetric_rows = claim_symmetric_rows(context, lists, methods);
  if (as_prepared && symmetric_rows == 0 && !methods.screen && !methods.bytes && packing.projected &&
      prepared[0].type() == ElementType::uint8 && packing.projected->search(context, prepared[0], lists)) {
    return Sweep::screened;
  }
  const auto screen = [&](const PackedBase& packed) {
    if (symmetric_rows > 0) return symmetric_sweep(context, packed, lists, symmetric_rows);
    screen_sweep(context, packed, lists);
  };
  if (as_prepared) {
    std::ranges::for_each(prepared, screen);
    return Sweep::screened;
  }
  const Mask packed_rows = symmetric_rows > 0 ? Mask(base.rows()) : lists.input().mask;
  return pack_and_screen(context, lists, packed_rows, leading_cols, methods, screen);
}

}  // namespace

void check_search(const MatrixView& base, const std::optional<MatrixView>& queries, int64_t k) {
  if (k < 1 || k > base.rows() - (queries ? 0 : 1)) {
    refuse("base", "k is ", k, ", but must be from 1 to the number of ", queries ? "" : "other ", "rows, which is ",
           std::max<int64_t>(base.rows() - (queries ? 0 : 1), 0));
  }
  if (queries) check_query_width(base, *queries);
  check_result_size("neighbours", queries.value_or(base).rows(), k);
}

void check_query_width(const MatrixView& base, const MatrixView& queries) {
  if (queries.cols() != base.cols()) {
    refuse("queries", "there are ", queries.cols(), " columns, but the base has ", base.cols());
  }
}

void check_allowed(const Mask& mask, bool own_rows, int64_t k) {
  if (k + (own_rows ? 1 : 0) <= mask.count()) return;
  refuse("allowed", "k is ", k, ", but only ", counted(mask.count(), "row"), mask.count() == 1 ? " is" : " are",
         " allowed", own_rows ? ", and each leaves itself out" : "");
}

std::vector<PackedBase> pack_base(Context& context, const Base& base, const Methods& methods) {
  std::vector<PackedBase> ranges(ceil_div(base.rows(), RowRange::kMaxRows));
  const int64_t rows = ceil_div(base.rows(), std::ssize(ranges));
  int64_t claimed = 0;
  const auto rows_of = [&](ElementType type) {
    const int64_t bytes = base.rows() * PackedBase::row_bytes(context.target(), base.cols(), type);
    context.require_memory(bytes - std::exchange(claimed, bytes));
    return rows;
  };
  const Dataset some = sample_of(context.target(), base.dataset, std::min(base.rows(), kMostProbes));
  pack_first(context, methods, {{base, some}, SearchGoal::nearest(kIndexProbeNeighbors)}, Mask(base.rows()), rows_of,
             ranges[0]);
  for (int64_t i = 1; i < std::ssize(ranges); ++i) {
    ranges[i].pack(context, base, {i * rows, std::min(rows, base.rows() - i * rows)}, ranges[0].type());
  }
  return ranges;
}

Sweep search_base(Context& context, NeighborLists& lists, const Packing& prepared, const Methods& methods) {
  if (lists.base().dataset.raw.sparse() != nullptr) {
    sparse_sweep(context, lists);
    return Sweep::screened;
  }
  if (lists.by_radius() && suits_device(context, lists.base(), lists.queries().raw.view(), methods)) {
    within_on_device(context, lists, prepared.on_device.get(), methods);
    return Sweep::device;
  }
  if (search_tree(context, lists, prepared.tree, methods)) return Sweep::tree;
  const Sweep sweep = try_screened_sweep(context, lists, prepared, methods);
  if (sweep == Sweep::direct) direct_sweep(context, lists);
  if (sweep == Sweep::crowded) crowded_sweep(context, lists);
  return sweep;
}

}  // namespace nearkit::detail
