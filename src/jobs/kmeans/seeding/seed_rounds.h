// The work over all rows in the rounds of k-means++. Every kind of rounds is called in this order:
//
//   begin                      once
//   refresh, preview           for each pool, whose rows are drawn between the two
//   bound, saving..., accept   for each round
#pragma once

#include <memory>

#include "data/parts/shard.h"
#include "jobs/kmeans/seeding/d2_sampler.h"
#include "search/host/cascade.h"

namespace nearkit::detail {

/// The most candidates in a round.
constexpr int kMaxCandidates = 32;

class Boxes;
class SparseRepeats;
struct SortedColumn;

class SeedRounds {
 public:
  virtual ~SeedRounds() = default;

  D2Sampler& sampler() { return sampler_; }

  /// Lowers the sampler's distances to those from these seeds.
  virtual void begin(const Matrix<double>& seeds) = 0;

  /// Rounds may put off what the newest seed does to the distances until they visit the rows anyway. This catches up on
  /// some blocks of the sampler, which rise.
  virtual void refresh(std::span<const int64_t> /*blocks*/) {}

  /// Shows the rows from which the next rounds take their candidates. They last until the next refresh is over.
  virtual void preview(const Matrix<double>& pool) { pool_ = &pool; }

  /// Begins a round whose candidate c is row slots[c] of the pool. Writes no less than the sampling weight that each
  /// would save, and returns whether that is exact. The slots last for the round.
  virtual bool bound(Indices slots, std::span<int64_t> most_saved) = 0;

  /// After bounds that are not exact: what this candidate would save. The winner is always asked.
  virtual int64_t saving(int /*candidate*/) { return 0; }

  /// Makes it a seed, and takes what it saves off the sampler's block totals.
  virtual void accept(int candidate, int slot) = 0;

 protected:
  SeedRounds(Shard& shard, int block_rows, const int32_t* places = nullptr)
      : shard_(shard),
        context_(shard.context()),
        sampler_(context_, shard.ranks(), shard.dataset(), block_rows, places) {}

  [[nodiscard]] const Matrix<double>& pool() const { return *pool_; }

  Shard& shard_;
  Context& context_;
  D2Sampler sampler_;

 private:
  const Matrix<double>* pool_ = nullptr;
};

/// Gives each row its distance to the nearest of these seeds.
void measure_to_seeds(Shard& shard, const Matrix<double>& seeds, double* distances);

/// One pass of the cascade screens a whole pool. The dataset has the shard's rows, perhaps in a copy.
std::unique_ptr<SeedRounds> screened_rounds(Shard& shard, const Dataset& dataset, Cascade& cascade);

/// These skip the boxes, or the stretches of a sorted column, that a point cannot bring closer.
std::unique_ptr<SeedRounds> box_rounds(Shard& shard, const Boxes& boxes, int64_t k);
std::unique_ptr<SeedRounds> sorted_rounds(Shard& shard, const SortedColumn& sorted);

/// Measures every row in every round. Null unless the rows would suit boxes, and there is memory for a copy.
std::unique_ptr<SeedRounds> unsorted_rounds(Shard& shard);

/// Measures only the distinct rows.
std::unique_ptr<SeedRounds> repeated_rounds(Shard& shard, const SparseRepeats& repeats);

/// Takes one pass over the chunks for as many rounds as it can list the gains of, in `list_row_bytes` for each row.
std::unique_ptr<SeedRounds> streamed_rounds(Shard& shard, const Methods& methods, int64_t list_row_bytes);

}  // namespace nearkit::detail
