#include "data/sparse_repeats.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace nearkit::detail {
namespace {

/// Collapsing pays from this many rows on, if on average each occurs so many times.
constexpr int64_t kLeastRows = 4096, kLeastTimes = 4;

constexpr int64_t kLeastPartRows = 1 << 16, kMostKeyWords = 1 << 22;

struct Part {
  std::vector<int64_t> firsts;
  std::vector<int32_t> times;
  int32_t first_id = 0;
};

template <class T>
uint64_t value_bits(const SparseRows::Row& row, size_t i) {
  uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const T*>(row.values) + i, sizeof(T));
  return bits;
}

/// A key is a distinct row's number, the count of its entries, and for each the column and the value's bits.
template <class T>
bool matches(const SparseRows::Row& row, const uint64_t* key) {
  if (key[1] != row.columns.size()) return false;
  for (size_t i = 0; i < row.columns.size(); ++i) {
    if (key[2 * i + 2] != static_cast<uint32_t>(row.columns[i]) || key[2 * i + 3] != value_bits<T>(row, i))
      return false;
  }
  return true;
}

/// Numbers the distinct rows of a block, by open addressing. Returns none if they are likely to be more than `most`,
/// or their keys longer than `most_words`.
template <class T>
Part collapse(const SparseRows& rows, const Block& block, int64_t most, size_t most_words, int32_t* ids) {
  const int bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(2 * most + 1)));
  const Storage<int32_t> slots(int64_t{1} << bits, -1);  // Where a key begins.
  std::vector<uint64_t> keys;
  // Among m rows drawn from D equally common values, about m^2 / 2D repeat another. With m = 16 sqrt(D), that is 128.
  const auto trial = most < block.size ? static_cast<int64_t>(16 * std::sqrt(static_cast<double>(most))) : -1;
  const ElementType type = rows.type();
  RowScratch scratch;
  Part part;
  for (int64_t i = 0; i < block.size; ++i) {
    const SparseRows::Row row = rows.read(block.begin + i, type, scratch);
    uint64_t hash = 0;
    for (size_t j = 0; j < row.columns.size(); ++j)
      hash = (std::rotl(hash, 29) + (value_bits<T>(row, j) + row.columns[j])) * 0x9e3779b97f4a7c15U;
    auto at = static_cast<int64_t>(hash >> (64 - bits));
    while (slots[at] >= 0 && !matches<T>(row, &keys[slots[at]])) at = (at + 1) & ((int64_t{1} << bits) - 1);
    if (slots[at] < 0) {
      const int64_t distinct = std::ssize(part.firsts);
      if (distinct == most || (trial >= 0 && i >= trial && i - distinct < 128)) return {};
      if (keys.size() + 2 * row.columns.size() > most_words) return {};
      slots[at] = static_cast<int32_t>(keys.size());
      keys.insert(keys.end(), {part.firsts.size(), row.columns.size()});
      for (size_t j = 0; j < row.columns.size(); ++j)
        keys.insert(keys.end(), {static_cast<uint32_t>(row.columns[j]), value_bits<T>(row, j)});
      part.firsts.push_back(block.begin + i);
      part.times.push_back(0);
    }
    ++part.times[ids[i] = static_cast<int32_t>(keys[slots[at]])];
  }
  return part;
}

}  // namespace

std::unique_ptr<SparseRepeats> SparseRepeats::find(Context& context, const Dataset& dataset,
                                                   std::optional<bool> wanted) {
  const SparseRows* raw = dataset.raw.sparse();
  const int64_t rows = dataset.rows();
  if (raw == nullptr || raw->is_picked() || dataset.weights.given()) return nullptr;
  if (rows > INT32_MAX || !wanted.value_or(rows >= kLeastRows)) return nullptr;
  const int64_t parts = std::clamp<int64_t>(rows / (wanted ? 16 : kLeastPartRows), 1, context.workers());
  const int64_t part_rows = ceil_div(rows, parts), most = wanted ? part_rows : part_rows / kLeastTimes;
  const int64_t words =
      std::min(2 * (wanted ? raw->entries() + rows : most * (dataset.raw.stored_cols() + 1)), kMostKeyWords / parts);
  // A table has up to four slots for a distinct row. The keys and the lists grow by doubling.
  const int64_t claimed =
      rows * kBytes<int32_t> + 2 * parts * (most * kBytes<int64_t, int64_t, int32_t> + words * kBytes<uint64_t>);
  if (!context.optional_memory(claimed)) return nullptr;

  auto repeats = std::make_unique<SparseRepeats>();
  int32_t* ids = repeats->ids_.reserve(rows);
  std::vector<Part> found(ceil_div(rows, part_rows));
  context.for_blocks(rows, static_cast<int>(part_rows), [&](const Block& block, int) {
    raw->with_type([&]<class T>(T) { found[block.index] = collapse<T>(*raw, block, most, words, ids + block.begin); });
  });
  context.release_memory(claimed);
  for (Part& part : found) {
    if (part.firsts.empty()) return nullptr;
    part.first_id = static_cast<int32_t>(repeats->firsts_.size());
    repeats->firsts_.insert(repeats->firsts_.end(), part.firsts.begin(), part.firsts.end());
    repeats->times_.insert(repeats->times_.end(), part.times.begin(), part.times.end());
  }
  context.for_blocks(parts > 1 ? rows : 0, static_cast<int>(part_rows), [&](const Block& block, int) {
    for (const int32_t first = found[block.index].first_id; int32_t& id : std::span(ids + block.begin, block.size))
      id += first;
  });

  Dataset& distinct = repeats->dataset_.emplace(dataset);
  distinct.raw = Rows(repeats->raw_.emplace(raw->picked(repeats->firsts_)));
  distinct.points = Rows(repeats->points_.emplace(dataset.points.sparse()->picked(repeats->firsts_)));
  distinct.times = repeats->times_.data();
  context.require_memory(repeats->bytes());
  return repeats;
}

}  // namespace nearkit::detail
