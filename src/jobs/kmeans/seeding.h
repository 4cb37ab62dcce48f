// Starting centers. Where the data has fewer than k distinct rows with weight, the rest repeat the first.
#pragma once

#include "data/random.h"
#include "data/shard.h"
#include "jobs/kmeans/engine.h"

namespace nearkit::detail {

/// The most that seeding keeps for each row.
constexpr int64_t kSeedingRowBytes = sizeof(double) + sizeof(float) + kMaxPool / 8;

/// 2 + floor(ln k).
int default_candidates(int64_t k);

/// Rows from the sampler, as every rank knows them.
struct Drawn {
  Matrix<double> points{};
  std::vector<double> distances{}, weights{};  // To the nearest seed, and scaled.
  std::vector<int64_t> sampling_weights{};     // When they were drawn.
};

/// Where k-means++ stands before a round. The rows' distances follow from the seeds.
struct SeedingState {
  Matrix<double> seeds{};
  uint64_t random = 0;
  double scale = 0;
  Drawn pool{};  // Those not yet used.
};

class Checkpoints;

/// Greedy k-means++. Each round draws `candidates` rows and keeps the one that leaves the lowest total, the
/// earliest on a tie. Goes on from `from` if that has seeds, and saves to `checkpoints` unless that is null.
Matrix<double> kmeans_plusplus(Shard& shard, Engine& engine, int64_t k, int candidates, Random random,
                               SeedingState from, Checkpoints* checkpoints);

/// k rows of distinct values, drawn in proportion to their weights.
Matrix<double> random_rows(Shard& shard, int64_t k, Random random);

}  // namespace nearkit::detail
