// Starting centers. Where the data has fewer than k distinct rows with weight, the rest repeat the first.
#pragma once

#include "data/parts/shard.h"
#include "data/random.h"
#include "jobs/kmeans/seeding/seed_rounds.h"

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

  static Drawn blank(int64_t count, int64_t cols);
  /// Each rank has filled in the rows that it holds, and one exchange brings all of them to all. Then come their
  /// sampling weights.
  void share(Ranks& ranks, double scale);
};

/// Where k-means++ stands before a round. The rows' distances follow from the seeds.
struct SeedingState {
  Matrix<double> seeds{};
  uint64_t random = 0;
  double scale = 0;
  Drawn pool{};  // Those not yet used.
};

class Checkpoints;

struct SeedingOptions {
  int64_t k;
  int candidates;
  Random random;
  Checkpoints* checkpoints = nullptr;  // Where to save, unless null.
};

/// Greedy k-means++. Each round draws `candidates` rows and keeps the one that leaves the lowest total, the
/// earliest on a tie. Goes on from `from` if that has seeds.
Matrix<double> kmeans_plusplus(Shard& shard, SeedRounds& rounds, const SeedingOptions& options, SeedingState from);

/// The rows that are drawn at once when there are so many seeds, and the most for any round on the way to k.
int64_t pool_size(int64_t seeds, int64_t candidates);
inline int64_t most_drawn(int64_t k, int64_t candidates) { return pool_size(k, candidates); }

/// Returns the candidate that saves the most sampling weight over all ranks. `own_most` is what each saves on this
/// one, or if `bounded` no less than that. Where any rank has bounds, `saved` is asked in the order of what the
/// candidates might save, until none can beat the best.
int best_over_ranks(Ranks& ranks, std::span<const int64_t> own_most, bool bounded,
                    const std::function<int64_t(int)>& saved);

/// Fills up the seeds to k rows with copies of the first.
void repeat_first(Matrix<double>& seeds, int64_t k);

/// k rows of distinct values, drawn in proportion to their weights.
Matrix<double> random_rows(Shard& shard, int64_t k, Random random);

}  // namespace nearkit::detail
