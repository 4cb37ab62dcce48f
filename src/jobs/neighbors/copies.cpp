#include "jobs/neighbors/copies.h"

#include "data/hash.h"

namespace nearkit::detail {
namespace {

int64_t row_bytes(const Rows& rows) { return rows.cols() * element_size(rows.type()); }

bool many_copies_matter(const SearchInput& input) {
  // Hashing a row takes about as long as screening it for so many queries.
  constexpr int64_t kLeastQueries = 256, kSample = 127, kLeastRepeats = 3;
  const Rows& rows = input.base.dataset.raw;
  const bool suits_tree = input.base.metric() == Metric::l2 && rows.cols() <= kNarrowCols;
  if (suits_tree || input.queries.rows() < kLeastQueries || rows.count() < 8 * kSample) return false;
  std::array<uint64_t, kSample> hashes{};
  RowScratch scratch;
  for (int64_t i = 0; i < kSample; ++i) {
    hashes[i] = hash_bytes(rows.read(i * rows.count() / kSample, 1, scratch).data, row_bytes(rows));
  }
  std::ranges::sort(hashes);
  return std::ssize(std::ranges::unique(hashes)) >= kLeastRepeats;
}

}  // namespace

/// A query may leave out one of the copies.
Copies::Copies(const SearchInput& input, int64_t k)
    : rows_(input.base.dataset.raw), wanted_(input.first_own ? k + 1 : k), entries_(kTableBytes / 32) {}

bool Copies::is_surplus(int64_t row) {
  const void* values = rows_.read(row, 1, scratch_).data;
  const uint64_t hash = hash_bytes(values, row_bytes(rows_));
  Entry& entry = entries_[hash % entries_.size()];
  if (entry.count > 0 && entry.hash == hash &&
      std::memcmp(rows_.read(entry.row, 1, other_).data, values, row_bytes(rows_)) == 0) {
    return ++entry.count > wanted_;
  }
  entry = {hash, row, 1};
  return false;
}

SearchInput without_surplus_copies(Context& context, SearchInput input, int64_t k, const Methods& methods) {
  const int64_t rows = input.base.rows();
  const bool wanted = !context.on_gpu() && (methods.collapse ? *methods.collapse : many_copies_matter(input));
  if (!wanted || !context.fits(rows + Copies::kTableBytes) || !context.optional_memory(rows)) return input;
  Copies copies(input, k);
  Storage<uint8_t> flags(rows);
  for (int64_t row = 0; row < rows; ++row) {
    if (row % kMaxBlockRows == 0) context.poll();
    flags[row] = input.mask.allows(row) && !copies.is_surplus(row) ? 1 : 0;
  }
  input.mask = Mask(std::move(flags), rows);
  return input;
}

}  // namespace nearkit::detail
