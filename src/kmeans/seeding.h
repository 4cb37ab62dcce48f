// Starting centers. Where the data has fewer than k distinct rows with weight, the rest repeat the first.
#pragma once

#include "kmeans/engine.h"
#include "kmeans/random.h"
#include "kmeans/share.h"

namespace nearkit::detail {

/// The most that seeding keeps for each row.
constexpr int64_t kSeedingRowBytes = sizeof(double) + sizeof(float) + kMaxPool / 8;

/// 2 + floor(ln k).
int default_candidates(int64_t k);

/// Rows from the lottery, as every rank knows them.
struct Drawn {
  Matrix<double> points{};
  std::vector<double> distances{}, weights{};  // To the nearest seed, and scaled.
  std::vector<int64_t> tickets{};              // When they were drawn.
};

/// Where k-means++ stands before a round. The rows' distances follow from the seeds.
struct SeedingState {
  Matrix<double> seeds{};
  uint64_t random = 0;
  double scale = 0;
  Drawn pool{};  // Those not yet used.
};

class Checkpoints;

/// Greedy k-means++. Each round draws `candidates` rows and keeps the one that leaves the fewest tickets, the
/// earliest on a tie. Goes on from `from` if that has seeds, and saves to `checkpoints` unless that is null.
Matrix<double> kmeans_plusplus(Share& share, Engine& engine, int64_t k, int candidates, Random random,
                               SeedingState from, Checkpoints* checkpoints);

/// k rows of distinct values, drawn in proportion to their weights.
Matrix<double> random_rows(Share& share, int64_t k, Random random);

}  // namespace nearkit::detail
