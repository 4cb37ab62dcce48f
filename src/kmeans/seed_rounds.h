// The work over all rows in one round of k-means++. Taking in the last round's winner is put off until the next
// round visits the rows anyway, so a round reads them once.
#pragma once

#include <memory>

#include "kmeans/lottery.h"
#include "search/ladder.h"

namespace nearkit::detail {

/// Each candidate of a round has a bit in a 32-bit mask.
constexpr int kMaxCandidates = 32;

class SeedRounds {
 public:
  virtual ~SeedRounds() = default;

  /// Makes a candidate of the last trial a seed. Before any trial, `candidates` holds just the first seed.
  virtual void accept(const Matrix<double>& candidates, int winner) = 0;

  /// Brings the lottery's distances for this block up to date with the newest seed.
  virtual void refresh(const Block& block, int worker) = 0;

  /// Refreshes every block. totals(c, block) gets the block's tickets if candidate c were a seed.
  virtual void trial(const Matrix<double>& candidates, Matrix<int64_t>& totals) = 0;
};

/// Every distance in float64, with rows in the lanes. For narrow rows.
std::unique_ptr<SeedRounds> dense_rounds(Context& context, const Dataset& dataset, Lottery& lottery, int block_rows);

/// Screens the candidates, and takes float64 distances only for the rows that one may have come closer to.
std::unique_ptr<SeedRounds> screened_rounds(Context& context, const Dataset& dataset, Lottery& lottery, Ladder& ladder);

}  // namespace nearkit::detail
