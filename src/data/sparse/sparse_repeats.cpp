#include "data/sparse/sparse_repeats.h"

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

/// Numbers distinct rows by open addressing. The table starts small, so that it stays in cache while they are few.
template <class T>
class Numbering {
 public:
  [[nodiscard]] int64_t words() const { return std::ssize(keys_); }

  /// A new row gets the number `next`.
  int32_t number(const SparseRows::Row& row, int32_t next) {
    uint64_t hash = 0;
    for (size_t i = 0; i < row.columns.size(); ++i)
      hash = (std::rotl(hash, 29) + (value_bits<T>(row, i) + row.columns[i])) * 0x9e3779b97f4a7c15U;
    int32_t& slot = find(hash, [&](const uint64_t* key) { return matches(row, key); });
    if (slot >= 0) return static_cast<int32_t>(keys_[slot]);
    slot = static_cast<int32_t>(keys_.size());
    hashes_.emplace_back(hash, slot);
    keys_.insert(keys_.end(), {static_cast<uint64_t>(next), row.columns.size()});
    for (size_t i = 0; i < row.columns.size(); ++i)
      keys_.insert(keys_.end(), {static_cast<uint32_t>(row.columns[i]), value_bits<T>(row, i)});
    if (4 * hashes_.size() > slots_.size()) {
      slots_.assign(size_t{1} << ++bits_, -1);
      for (const auto& [own, start] : hashes_) find(own, [](const uint64_t*) { return false; }) = start;
    }
    return next;
  }

 private:
  static bool matches(const SparseRows::Row& row, const uint64_t* key) {
    if (key[1] != row.columns.size()) return false;
    for (size_t i = 0; i < row.columns.size(); ++i) {
      if (key[2 * i + 2] != static_cast<uint32_t>(row.columns[i]) || key[2 * i + 3] != value_bits<T>(row, i))
        return false;
    }
    return true;
  }

  int32_t& find(uint64_t hash, const auto& is_wanted) {
    size_t at = hash >> (64 - bits_);
    while (slots_[at] >= 0 && !is_wanted(&keys_[slots_[at]])) at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }

  int bits_ = 8;
  std::vector<int32_t> slots_ = std::vector<int32_t>(size_t{1} << bits_, -1);  // Where a key begins.
  std::vector<uint64_t> keys_;  // A row's number, the count of its entries, and each one's column and bits.
  std::vector<std::pair<uint64_t, int32_t>> hashes_;
};

/// Returns no rows if the distinct ones are likely to be more than `most`, or their keys longer than `most_words`.
template <class T>
Part collapse(const SparseRows& rows, const Block& block, int64_t most, int64_t most_words, int32_t* ids) {
  // Among m rows drawn from D equally common values, about m^2 / 2D repeat another. With m = 16 sqrt(D), that is 128.
  const auto trial = most < block.size ? static_cast<int64_t>(16 * std::sqrt(static_cast<double>(most))) : -1;
  const ElementType type = rows.type();
  RowScratch scratch;
  Numbering<T> numbering;
  Part part;
  for (int64_t i = 0; i < block.size; ++i) {
    const auto distinct = static_cast<int32_t>(part.times.size());
    ids[i] = numbering.number(rows.read(block.begin + i, type, scratch), distinct);
    if (ids[i] == distinct) {
      const bool fails_trial = trial >= 0 && i >= trial && i - distinct < 128;
      if (distinct == most || fails_trial || numbering.words() > most_words) return {};
      part.firsts.push_back(block.begin + i);
      part.times.push_back(0);
    }
    ++part.times[ids[i]];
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
  // A distinct row has up to eight slots, a hash and its place in the lists. Those and the keys grow by doubling.
  constexpr int64_t kDistinctBytes = 96;
  const int64_t claimed = rows * kBytes<int32_t> + parts * (most * kDistinctBytes + 2 * words * kBytes<uint64_t>);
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
