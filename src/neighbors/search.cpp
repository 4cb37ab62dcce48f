#include "neighbors/search.h"

#include <utility>

#include "nearkit/error.h"
#include "neighbors/sweep.h"
#include "runtime/text.h"
#include "runtime/tuning.h"
#include "search/costs.h"

namespace nearkit::detail {
namespace {

/// Up to this many queries make one block, which meets a small slab while that is still in cache.
constexpr int64_t kFewQueries = 128, kSmallSlabBytes = 4 << 20;

constexpr int64_t kMostProbes = 8, kIndexProbeNeighbors = 10;

/// Evenly spread rows of a dataset.
Dataset sample_of(Target host, const Dataset& dataset, int64_t count) {
  const MatrixView& view = dataset.raw.view();
  return dataset.collapsed(host,
                           {view.data(), view.type(), count, view.cols(),
                            view.row_stride_bytes() * (view.rows() / count), view.col_stride_bytes()},
                           nullptr);
}

/// Tries an 8-bit slab on a few queries, and tells whether its doubts cost less than its speed saves.
bool bytes_pay(Context& context, const Base& base, const Slab& slab, const Dataset& probes, int64_t k) {
  TopLists lists(context.target(), base, probes, k);
  const double doubts = static_cast<double>(screen_sweep(context, slab, lists) - k * probes.rows());
  const Costs bytes(context.target(), base.dataset, ScreenKind::bytes, true);
  const Costs floats(context.target(), base.dataset, ScreenKind::floats, true);
  // A doubtful row is also listed, and comes from memory.
  return doubts * 2 * bytes.confirm <
         static_cast<double>(slab.stretch().count * probes.rows()) * (floats.pair - bytes.pair) +
             static_cast<double>(8 * probes.rows()) * bytes.confirm;
}

/// Packs the first slab, of up to rows_of(type) rows, and so settles the type of all.
template <class RowsOf>
void pack_first(Context& context, const Base& base, const Methods& methods, const Dataset& probes, int64_t k,
                const RowsOf& rows_of, Slab& slab) {
  const bool forced = methods.screen == ScreenKind::bytes;
  if (base.cols() <= kMaxByteCols && (forced || (!methods.screen && methods.bytes.value_or(true)))) {
    slab.pack(context, base, {0, rows_of(ElementType::uint8)}, ElementType::uint8);
    if (forced || bytes_pay(context, base, slab, probes, std::min(k, slab.stretch().count))) return;
  }
  slab.pack(context, base, {0, rows_of(ElementType::float32)}, ElementType::float32);
}

/// Takes the most memory that is to be had for one slab, up to what all the rows need in float32.
int64_t claim_slab_bytes(Context& context, const Base& base, int64_t queries, int64_t k) {
  const int64_t row_bytes = Slab::row_bytes(context.kernel_target(), base.cols(), ElementType::float32);
  int64_t bytes = round_up(std::min(base.rows(), Stretch::kMaxRows), kRowPadding) * row_bytes;
  if (queries <= kFewQueries) bytes = std::min(bytes, std::max(kSmallSlabBytes, (256 * k) * row_bytes));
  while (bytes >= kRowPadding * row_bytes) {
    if (context.optional_memory(bytes)) return bytes;
    bytes = bytes / 8 * 7;
  }
  return 0;
}

void pack_and_search(Context& context, TopLists& lists, const Methods& methods) {
  const Base& base = lists.base();
  const int64_t queries = lists.queries().rows(), bytes = claim_slab_bytes(context, base, queries, lists.k());
  if (bytes == 0) return direct_sweep(context, lists);

  // Equal slabs, so that the last is not too short to set tight limits.
  const auto rows_of = [&](ElementType type) {
    const int64_t fit = bytes / Slab::row_bytes(context.kernel_target(), base.cols(), type);
    const int64_t most = std::clamp<int64_t>(fit / kRowPadding * kRowPadding, kRowPadding, Stretch::kMaxRows);
    return ceil_div(base.rows(), ceil_div(base.rows(), most));
  };
  Slab slab;
  const Dataset probes =
      sample_of(context.target(), lists.queries(), std::clamp<int64_t>(queries / 16, 1, kMostProbes));
  pack_first(context, base, methods, probes, lists.k(), rows_of, slab);
  for (int64_t begin = 0, rows = slab.stretch().count; begin < base.rows(); begin += rows) {
    if (begin > 0) slab.pack(context, base, {begin, std::min(rows, base.rows() - begin)}, slab.type());
    screen_sweep(context, slab, lists);
  }
}

}  // namespace

void check_search(const MatrixView& base, const MatrixView& queries, int64_t k) {
  if (k < 1 || k > base.rows()) {
    throw InvalidInput(text("base: k is ", k, ", but must be from 1 to the number of rows, which is ", base.rows()));
  }
  if (queries.cols() != base.cols()) {
    throw InvalidInput(text("queries: there are ", queries.cols(), " columns, but the base has ", base.cols()));
  }
}

std::vector<Slab> prepare_slabs(Context& context, const Base& base, const Methods& methods) {
  std::vector<Slab> slabs(ceil_div(base.rows(), Stretch::kMaxRows));
  const int64_t rows = ceil_div(base.rows(), std::ssize(slabs));
  int64_t claimed = 0;
  const auto rows_of = [&](ElementType type) {
    const int64_t bytes = base.rows() * Slab::row_bytes(context.kernel_target(), base.cols(), type);
    context.require_memory(bytes - std::exchange(claimed, bytes));
    return rows;
  };
  const Dataset probes = sample_of(context.target(), base.dataset, std::min(base.rows(), kMostProbes));
  pack_first(context, base, methods, probes, kIndexProbeNeighbors, rows_of, slabs[0]);
  for (int64_t i = 1; i < std::ssize(slabs); ++i) {
    slabs[i].pack(context, base, {i * rows, std::min(rows, base.rows() - i * rows)}, slabs[0].type());
  }
  return slabs;
}

void search_base(Context& context, TopLists& lists, std::span<const Slab> prepared, const Methods& methods) {
  const Base& base = lists.base();
  const int64_t queries = lists.queries().rows();
  const bool packed = !prepared.empty() && prepared[0].suits(context.kernel_target());
  const bool worth_it = lists.k() <= base.rows() / 8 && (packed || queries > context.target().tuning().direct_queries);
  const bool screened = methods.screen ? *methods.screen != ScreenKind::differences : worth_it;
  if (!screened || !context.optional_memory(sweep_bytes(context, base, queries, lists.k()))) {
    direct_sweep(context, lists);
  } else if (packed) {
    for (const Slab& slab : prepared) screen_sweep(context, slab, lists);
  } else {
    pack_and_search(context, lists, methods);
  }
}

}  // namespace nearkit::detail
