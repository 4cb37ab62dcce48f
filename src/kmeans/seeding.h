// Starting centers. Where the data has fewer than k distinct rows with weight, the rest repeat the first.
#pragma once

#include "kmeans/random.h"
#include "kmeans/seed_rounds.h"

namespace nearkit::detail {

/// The most that seeding keeps for each row.
constexpr int64_t kSeedingRowBytes = sizeof(double) + sizeof(float) + kMaxPool / 8;

/// 2 + floor(ln k).
int default_candidates(int64_t k);

/// Greedy k-means++. Each round draws `candidates` rows and keeps the one that leaves the fewest tickets, the
/// earliest on a tie. The lottery and the rounds share the block size.
Matrix<double> kmeans_plusplus(Context& context, const Dataset& dataset, Lottery& lottery, SeedRounds& rounds,
                               int64_t k, int candidates, Random& random);

/// k rows of distinct values, drawn in proportion to their weights.
Matrix<double> random_rows(Context& context, const Dataset& dataset, int64_t k, Random& random);

}  // namespace nearkit::detail
