#include "jobs/kmeans/distinct_rows.h"

#include <atomic>
#include <bit>
#include <cstring>

#include "data/hash.h"
#include "runtime/large_vector.h"
#include "runtime/tuning.h"
#include "search/costs.h"

namespace nearkit::detail {
namespace {

constexpr int64_t kMaxRowBytes = 32, kIdBytes = kBytes<int32_t>, kMostPartRows = 1 << 21;

/// Numbers the distinct rows of one part, by open addressing. A key is a row's bytes, padded with zeros.
template <size_t kWords>
class Numbering {
 public:
  using Key = std::array<uint32_t, kWords>;

  std::vector<Key> keys;
  std::vector<int32_t> times;

  explicit Numbering(int64_t row_bytes) : row_bytes_(row_bytes) {
    std::memset(mask_.data(), 0xff, row_bytes);
    rebuild(12);
  }

  /// `rows` is dense, and readable for a key's length from the start of every row.
  void add(const std::byte* rows, int count, int32_t* ids) {
    while (2 * (keys.size() + count) > size_t{1} << bits_) rebuild(bits_ + (bits_ < 18 ? 3 : 1));
    constexpr int kAhead = 16;
    for (int i = 0; i < count; ++i) {
      __builtin_prefetch(&slots_[home(key_at(rows, std::min(i + kAhead, count - 1)))]);
      const Key key = key_at(rows, i);
      Slot& slot = find(key);
      if (slot.id < 0) {
        slot = {key, static_cast<int32_t>(keys.size())};
        keys.push_back(key);
      }
      ids[i] = slot.id;
    }
    times.resize(keys.size());
    for (int i = 0; i < count; ++i) ++times[ids[i]];
  }

 private:
  struct Slot {
    Key key;
    int32_t id;
  };

  Key key_at(const std::byte* rows, int64_t i) const {
    Key key;
    std::memcpy(key.data(), rows + i * row_bytes_, sizeof key);
    for (size_t word = 0; word < kWords; ++word) key[word] &= mask_[word];
    return key;
  }

  [[nodiscard]] int64_t home(const Key& key) const {
    uint64_t hash = 0;
    for (const uint32_t word : key) hash = (std::rotl(hash, 29) + word) * 0x9e3779b97f4a7c15U;
    return static_cast<int64_t>(hash >> (64 - bits_));
  }

  Slot& find(const Key& key) {
    const auto same = [&](const Key& other) { return std::memcmp(other.data(), key.data(), sizeof key) == 0; };
    int64_t at = home(key);
    while (!same(slots_[at].key) && slots_[at].id >= 0) at = (at + 1) & ((int64_t{1} << bits_) - 1);
    return slots_[at];
  }

  void rebuild(int bits) {
    bits_ = bits;
    slots_.reserve(int64_t{1} << bits, {{}, -1});
    for (size_t id = 0; id < keys.size(); ++id) find(keys[id]) = {keys[id], static_cast<int32_t>(id)};
  }

  int64_t row_bytes_;
  Key mask_{};
  int bits_ = 0;
  Storage<Slot> slots_;
};

struct Collapsed {
  std::vector<std::byte> rows;
  std::vector<int32_t> times;
};

/// Returns nothing once more than `most` rows are distinct.
template <size_t kWords>
std::optional<Collapsed> collapse(const Rows& raw, const Block& block, int64_t most, int32_t* ids) {
  const int64_t row_bytes = raw.cols() * element_size(raw.type());
  Numbering<kWords> numbering(row_bytes);
  RowScratch scratch;
  for (int first = 0; first < block.size; first += kMaxBlockRows) {
    const int count = std::min(kMaxBlockRows, block.size - first);
    numbering.add(static_cast<const std::byte*>(raw.copy(block.begin + first, count, scratch).data), count,
                  ids + first);
    if (std::ssize(numbering.keys) > most) return std::nullopt;
  }
  const int64_t distinct = std::ssize(numbering.keys);
  Collapsed part{std::vector<std::byte>(distinct * row_bytes + kMaxRowBytes), std::move(numbering.times)};
  for (int64_t i = 0; i < distinct; ++i) std::memcpy(&part.rows[i * row_bytes], &numbering.keys[i], 4 * kWords);
  return part;
}

/// The largest share of distinct rows for which ten passes win back the cycles that hashing every row costs.
double worthwhile_share(Target target, const Dataset& dataset, int64_t k, int64_t key_bytes) {
  const double hashing = 60 + 5 * static_cast<double>(key_bytes);
  const double pass = Costs(target, dataset, ScreenKind::products, false).full_scan(k) + 4;
  return std::min(1 - hashing / (10 * pass), 0.5);
}

/// Among m rows drawn from D equally common values, about m^2 / 2D pairs are equal. With m = 8 sqrt(rows), that is
/// 32 over the share of distinct rows.
bool looks_repetitive(const Rows& raw, int64_t part_rows, double share) {
  const auto samples = static_cast<int64_t>(8 * std::sqrt(static_cast<double>(part_rows)));
  const int64_t step = raw.count() / samples;
  std::vector<uint64_t> hashes(samples);
  std::vector<double> row(raw.cols());
  RowScratch scratch;
  Random random(0, 0);
  for (int64_t i = 0; i < samples; ++i) {
    raw.fetch(i * step + scale_draw(random.next(), step), row.data(), scratch);
    hashes[i] = hash_row(row);
  }
  std::ranges::sort(hashes);
  return static_cast<double>(hashes.end() - std::unique(hashes.begin(), hashes.end())) * share >= 32;
}

}  // namespace

std::unique_ptr<DistinctRows> DistinctRows::find(Context& context, const Dataset& dataset, int64_t k, bool forced) {
  const Rows& raw = dataset.raw;
  if (raw.sparse() != nullptr) {
    auto distinct = std::make_unique<DistinctRows>();
    distinct->sparse_ = SparseRepeats::find(context, dataset, forced ? std::optional(true) : std::nullopt);
    return distinct->sparse_ ? std::move(distinct) : nullptr;
  }
  const int64_t rows = raw.count(), row_bytes = raw.cols() * element_size(raw.type());
  if (row_bytes > kMaxRowBytes || dataset.weights.given() ||
      (rows < context.target().tuning().collapse_rows && !forced))
    return nullptr;
  const int64_t parts = std::max(ceil_div(rows, kMostPartRows),
                                 std::min<int64_t>(context.workers(), ceil_div(rows, forced ? 16 : 1 << 18)));
  const int64_t part_rows = ceil_div(rows, parts);
  const auto key_bytes = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(row_bytes, 4))));
  const double share = forced ? 1 : worthwhile_share(context.target(), dataset, k, key_bytes);
  if (!forced && (share <= 0 || !looks_repetitive(raw, part_rows, share))) return nullptr;
  const auto most = static_cast<int64_t>(share * static_cast<double>(part_rows));

  // A large table is at least a quarter full, and lies beside the lists of keys and counts.
  const int64_t tables = std::min<int64_t>(parts, context.workers()) * most * 6 * (key_bytes + kIdBytes);
  const int64_t lists = parts * most * (row_bytes + kIdBytes),
                claimed = kIdBytes * rows + lists + std::max(tables, lists);
  if (!context.optional_memory(claimed)) return nullptr;

  auto distinct = std::make_unique<DistinctRows>();
  distinct->ids_.reserve(rows);
  std::vector<std::optional<Collapsed>> found(ceil_div(rows, part_rows));
  std::atomic<bool> too_many = false;
  const auto run = key_bytes == 4    ? collapse<1>
                   : key_bytes == 8  ? collapse<2>
                   : key_bytes == 16 ? collapse<4>
                                     : collapse<8>;
  context.for_blocks(rows, static_cast<int>(part_rows), [&](const Block& block, int) {
    if (!too_many) found[block.index] = run(raw, block, most, &distinct->ids_[block.begin]);
    if (!found[block.index]) too_many = true;
  });
  context.release_memory(claimed);
  if (too_many) return nullptr;

  int64_t count = 0;
  for (const std::optional<Collapsed>& part : found) {
    distinct->first_.push_back(count);
    count += std::ssize(part->times);
  }
  context.require_memory(kIdBytes * rows + count * (row_bytes + kIdBytes));
  distinct->rows_.reserve(count * row_bytes);
  distinct->times_.reserve(count);
  for (size_t i = 0; i < found.size(); ++i) {
    std::copy_n(found[i]->rows.data(), found[i]->times.size() * row_bytes,
                &distinct->rows_[distinct->first_[i] * row_bytes]);
    std::ranges::copy(found[i]->times, &distinct->times_[distinct->first_[i]]);
  }
  distinct->part_rows_ = static_cast<int>(part_rows);
  distinct->original_rows_ = rows;
  const MatrixView view(distinct->rows_.data(), raw.type(), count, raw.cols(), row_bytes, element_size(raw.type()));
  distinct->dataset_.emplace(dataset.collapsed(context.target(), view, distinct->times_.data()));
  return distinct;
}

std::vector<int32_t> DistinctRows::expand(Context& context, const int32_t* labels) const {
  if (sparse_) return sparse_->expand(context, labels);
  std::vector<int32_t> all;
  resize_large(context, all, original_rows_);
  context.for_blocks(original_rows_, part_rows_, [&](const Block& block, int) {
    const int32_t* own = labels + first_[block.index];
    for (int64_t i = block.begin; i < block.begin + block.size; ++i) all[i] = own[ids_[i]];
  });
  return all;
}

}  // namespace nearkit::detail
