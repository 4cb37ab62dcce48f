// The kernels of k-means++ on a pool of candidates.
#pragma once

#include "kernels/kernel.h"

namespace nearkit::detail::kernels {

/// The rows' distances to their nearest seeds, and what makes sampling weights of them.
struct Sampled {
  In<double, 1> closest, weights;
  Scalar<double> scale;
};

struct WeighRows {
  static constexpr auto& kRows = table::weigh_rows;
  Sampled sampled;
  Out<double, 1> products;
};

struct SamplingSums {
  static constexpr auto& kRows = table::sampling_sums;
  Sampled sampled;
  Out<int64_t, 2> sums;  // In blocks of kRunningBlock.
};

/// A draw that is not among these rows gets the index -1, and is otherwise left alone.
struct DrawRows {
  static constexpr auto& kRows = table::draw_rows;
  Sampled sampled;
  In<int64_t, 1> sums;
  Scalar<uint64_t> random;
  Scalar<int64_t> total, before;
  Out<int32_t, 1> index;
  Out<double, 1> distances, drawn_weights;
  Out<int64_t, 1> sampling_weights;
};

/// The rows that the pool's candidates may bring closer.
struct Gains {
  In<int32_t, 1> row_index, slot_index;
  In<double, 1> distances;
};

struct AddSavings {
  static constexpr auto& kRows = table::add_savings;
  Sampled sampled;
  Gains gains;
  In<int32_t, 1> taken;
  Out<int64_t, 2> savings;  // (bin, slot)
};

/// Where the rounds stand.
struct SeedingStatus {
  uint64_t random;
  int64_t total, seeds;
  int64_t next;      // The first slot that is not used up.
  int64_t winner;    // The slot that the last round made a seed, or -1.
  int64_t going_on;  // Whether the next round has its candidates.
};

struct AcceptSeed {
  static constexpr auto& kRows = table::accept_seed;
  Gains gains;
  In<int64_t, 1> status;
  Scalar<int32_t> row_count;
  Out<double, 1> closest;
};

/// Makes a seed of the best slot that was taken, if any, and takes the next candidates. It stops going on when the pool
/// runs out, at k seeds, and when the total falls below the least. `winners` lists the slots of the seeds after the
/// first ones. The state's four arrays have kMaxPool entries, and `weights` has as many as the pool.
struct NextRound {
  static constexpr auto& kRows = table::next_round;
  In<double, 1> distances;
  In<int32_t, 1> taken, winners;
  In<int64_t, 1> status;
  In<double, 1> weights;
  In<int64_t, 1> drawn;
  In<double, 2> between;
  In<int64_t, 2> savings;
  Scalar<double> scale;
  Scalar<int32_t> candidates;
  Scalar<int64_t> first_seeds, k, least_total;
  Out<double, 1> next_distances;
  Out<int32_t, 1> next_taken, next_winners;
  Out<int64_t, 1> next_status;
};

}  // namespace nearkit::detail::kernels
