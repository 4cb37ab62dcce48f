// The work over all rows in one round of k-means++. Taking in the last round's winner is put off until the next
// round visits the rows anyway, so a round reads them once.
#pragma once

#include <memory>

#include "jobs/kmeans/d2_sampler.h"
#include "search/cascade.h"

namespace nearkit::detail {

/// The most candidates in a round.
constexpr int kMaxCandidates = 32;

/// The sampler's blocks for streamed rows and for rows in boxes.
constexpr int kSamplerBlockRows = 1024;

class Boxes;
class Shard;

inline std::span<int64_t> row_of(Matrix<int64_t>& totals, int64_t candidate) {
  return std::span(totals.values).subspan(candidate * totals.cols, totals.cols);
}

class SeedRounds {
 public:
  virtual ~SeedRounds() = default;

  /// Makes a candidate of the last trial a seed. Before any trial, row `winner` is the newest seed.
  virtual void accept(const Matrix<double>& candidates, int winner) = 0;

  /// Brings the sampler's distances for this block up to date with the newest seed.
  virtual void refresh(const Block& block, int worker) = 0;

  virtual void refresh_all(Context& context, const D2Sampler& sampler) {
    context.for_blocks(sampler.rows(), sampler.block_rows(),
                       [&](const Block& block, int worker) { refresh(block, worker); });
  }

  /// Shows the rows from which the next trials take their candidates.
  virtual void preview(const Matrix<double>& /*pool*/) {}

  /// Refreshes every block. Candidate c is row slots[c] of the pool, and totals(c, block) gets the block's total
  /// if it were a seed.
  virtual void trial(const Matrix<double>& /*candidates*/, Indices /*slots*/, Matrix<int64_t>& /*totals*/) {}

  /// Rounds that can bound the sampling weight that each candidate would save do so here, and return true. Then trial
  /// gives way to try_one, which is called for at least one candidate.
  virtual bool bound(Indices /*slots*/, std::span<int64_t> /*most_saved*/) { return false; }
  virtual void try_one(const double* /*candidate*/, int /*slot*/, std::span<int64_t> /*totals*/) {}
};

/// Every distance in float64, with rows in the lanes. For narrow rows.
std::unique_ptr<SeedRounds> dense_rounds(Context& context, const Dataset& dataset, D2Sampler& sampler, int block_rows);

/// Rounds from a pool that one pass has screened, on the cascade's screens, whose blocks are the sampler's. The first
/// rounds, in which a candidate is closer to most rows, go to `early` if given.
std::unique_ptr<SeedRounds> screened_rounds(Context& context, const Dataset& dataset, D2Sampler& sampler,
                                            Cascade& cascade, std::unique_ptr<SeedRounds> early);

/// Skips the boxes that a point cannot be nearest to. The boxes hold the sampler's own rows.
std::unique_ptr<SeedRounds> box_rounds(Context& context, const Boxes& boxes, D2Sampler& sampler);

/// Takes one pass over the chunks for as many rounds as it can list the gains of, in `list_row_bytes` for each row.
std::unique_ptr<SeedRounds> streamed_rounds(Shard& shard, D2Sampler& sampler, const Methods& methods,
                                            int64_t list_row_bytes);

}  // namespace nearkit::detail
