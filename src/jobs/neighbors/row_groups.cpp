#include "jobs/neighbors/row_groups.h"

#include <numeric>

#include "data/hash.h"
#include "data/memory.h"
#include "jobs/neighbors/search.h"

namespace nearkit::detail {
namespace {

using RowList = std::span<const int64_t>;

int64_t dense_row_bytes(const Dataset& data) { return data.cols() * element_size(data.raw.type()); }
bool is_consecutive(RowList rows) { return rows.back() - rows.front() + 1 == std::ssize(rows); }
int64_t list_bytes(const Dataset& data, int threads) {
  return threads * NeighborLists::scratch_bytes(data.cols(), kMaxBlockRows);
}

/// Some rows of the data, as a dataset of their own.
Dataset stretch_of(Context& context, const Dataset& data, RowList rows, Storage<std::byte>& room) {
  const int64_t count = std::ssize(rows), stride = dense_row_bytes(data);
  if (is_consecutive(rows)) return data.part(context.target(), rows.front(), count);
  std::byte* copy = room.reserve(count * stride);
  context.for_blocks(count, data.raw.tile_rows(), [&](const Block& block, int) {
    for (int64_t i = block.begin; i < block.begin + block.size; ++i) data.raw.copy_to(rows[i], 1, copy + i * stride);
  });
  return data.collapsed(context.target(), dense_view(copy, data.raw.type(), count, data.cols()), nullptr);
}

class JoiningLists final : public NeighborLists {
 public:
  JoiningLists(Context& context, const SearchInput& input, double radius, RowList base_rows, RowList query_rows,
               RowGroups& groups)
      : NeighborLists(context, input, SearchGoal::within(radius)),
        base_rows_(base_rows),
        query_rows_(query_rows),
        groups_(groups) {}

  /// Without this, a crowd of near copies would have all its pairs measured.
  void drop_settled(int64_t query, int64_t begin, Vector<int32_t>& positions) override {
    const int64_t root = groups_.root(query_rows_[query]);
    std::erase_if(positions, [&](int32_t position) { return groups_.root(base_rows_[begin + position]) == root; });
  }

 private:
  void store(int64_t query, std::span<const Neighbor> found) override {
    for (const Neighbor& neighbor : found) groups_.join(query_rows_[query], base_rows_[neighbor.index]);
  }

  RowList base_rows_, query_rows_;
  RowGroups& groups_;
};

/// Joins each copy to its first row, and returns the rows that are left. A copy that a collision of hashes hides is
/// left too, and the search finds it.
RowList merge_copies(Context& context, const Dataset& data, std::span<int64_t> rows, RowGroups& groups) {
  const int64_t bytes = dense_row_bytes(data);
  PerWorker<RowScratch> scratch(context);
  Vector<std::pair<uint64_t, int64_t>> hashed(rows.size());
  context.for_blocks(std::ssize(rows), data.raw.tile_rows(), [&](const Block& block, int worker) {
    for (int64_t i = block.begin; i < block.begin + block.size; ++i) {
      if (i + 1 < std::ssize(rows)) data.raw.prefetch(rows[i + 1], 1);
      hashed[i] = {hash_bytes(data.raw.read(rows[i], 1, scratch[worker]).data, bytes), rows[i]};
    }
  });
  std::ranges::sort(hashed);
  RowScratch other;
  for (size_t first = 0, i = 1; i < hashed.size(); ++i) {
    context.poll();
    const int64_t original = hashed[first].second, row = hashed[i].second;
    if (hashed[i].first != hashed[first].first) {
      first = i;
    } else if (std::memcmp(data.raw.read(original, 1, other).data, data.raw.read(row, 1, scratch[0]).data, bytes) ==
               0) {
      groups.join(original, row);
    }
  }
  const auto copies = std::ranges::remove_if(rows, [&](int64_t row) { return groups.root(row) != row; });
  return rows.first(rows.size() - copies.size());
}

}  // namespace

RowGroups::RowGroups(int64_t rows) : parents_(rows) { std::iota(parents_.begin(), parents_.end(), 0); }

/// Halves the path as it goes. Any ancestor will do as a parent, so it does not matter which thread writes last.
int64_t RowGroups::root(int64_t row) {
  for (;;) {
    const std::atomic_ref link(parents_[row]);
    const int64_t parent = link.load(std::memory_order_relaxed);
    row = std::atomic_ref(parents_[parent]).load(std::memory_order_relaxed);
    if (row == parent) return row;
    link.store(row, std::memory_order_relaxed);
  }
}

void RowGroups::join(int64_t a, int64_t b) {
  for (;;) {
    a = root(a);
    b = root(b);
    // Fails if another thread has just given the higher root a parent.
    int64_t higher = std::max(a, b);
    if (a == b || std::atomic_ref(parents_[higher]).compare_exchange_weak(higher, std::min(a, b))) return;
  }
}

std::vector<int64_t> RowGroups::take() {
  for (int64_t& parent : parents_) parent = parents_[parent];
  return std::move(parents_);
}

/// Half of what is beyond the scratch holds rows, and the search may use the other half.
int64_t joining_bytes(const Dataset& data, int64_t held, int threads) {
  return scratch_bytes(threads, held, data.cols()) + list_bytes(data, threads) + 2 * held * dense_row_bytes(data);
}

void join_part(Context& context, const Dataset& data, std::span<int64_t> rows, double radius, int64_t room,
               RowGroups& groups) {
  const RowList distinct = merge_copies(context, data, rows, groups);
  const int64_t count = std::ssize(distinct);
  if (count < 2) return;
  // Rows that cannot be held all at once are cut into stretches, and each of those meets itself and the later ones.
  const int threads = context.workers();
  int64_t held = count;
  while (held > kLeastHeldRows && joining_bytes(data, held, threads) > room) held = held * 7 / 8;
  const bool in_place =
      is_consecutive(distinct) && joining_bytes(data, 0, threads) + scratch_bytes(threads, count, data.cols()) <= room;
  const int64_t stretches = in_place || held == count ? 1 : ceil_div(count, held / 2),
                step = ceil_div(count, stretches);
  context.require_memory(in_place ? 0 : std::min(count, 2 * step) * dense_row_bytes(data));

  Storage<std::byte> base_room, query_room;
  const auto rows_from = [&](int64_t begin) { return distinct.subspan(begin, std::min(step, count - begin)); };
  for (int64_t begin = 0; begin < count; begin += step) {
    if (stretches > 1) context.report({"nearest", begin, count});
    const Base base(stretch_of(context, data, rows_from(begin), base_room));
    for (int64_t asking = begin; asking < count; asking += step) {
      const bool own = asking == begin;
      const Dataset queries = own ? base.dataset : stretch_of(context, data, rows_from(asking), query_room);
      Context inner(context, {.threads = threads, .memory = context.memory_left(), .reports = stretches == 1});
      claim_memory(inner, base.dataset, 0, list_bytes(data, threads));
      JoiningLists lists(inner, {base, queries, Mask(base.rows()), own ? std::optional<int64_t>(0) : std::nullopt},
                         radius, rows_from(begin), rows_from(asking), groups);
      search_base(inner, lists, {}, Methods::from_environment());
    }
  }
}

}  // namespace nearkit::detail
