// Saves a fit's state at intervals, and brings it back.
//
// The state holds nothing for each row. Labels, sums and the distances to the seeds follow from the centers by one
// pass, so a checkpoint is small, and can be resumed with any threads, ranks and memory.
#pragma once

#include <chrono>

#include "jobs/kmeans/lloyd.h"
#include "jobs/kmeans/seeding/seeding.h"

namespace nearkit::detail {

/// A part without centers or seeds is absent.
struct FitState {
  int64_t start = 0;       // The starts before this one are finished.
  LloydState best{};       // The last iteration of the best of those.
  SeedingState seeding{};  // Where this start stands: in one of the two, or at its beginning.
  LloydState lloyd{};
};

/// A hash of k and of the options that decide the result, but for the weights.
uint64_t hash_options(int64_t k, const KMeansOptions& options);

class Checkpoints {
 public:
  /// Where rank 0 has a checkpoint, reads all the rows once to hash them. Throws for a saved state that is damaged or
  /// belongs to another fit.
  Checkpoints(Shard& shard, int64_t k, const KMeansOptions& options);

  /// The state to begin with, the same on all ranks. Call it once.
  FitState take_saved() { return std::move(saved_); }

  /// Whether this rank saves at all, and whether it would save a state now.
  [[nodiscard]] bool saving() const { return saving_; }
  [[nodiscard]] bool due() const;
  void save(SeedingState state);

  /// Takes each iteration's state, and saves it if that is due.
  void offer(const LloydState& state);

  /// The last iteration offered ended its start. The end of the last start is always saved.
  void finish_start(bool is_best, bool is_last);

 private:
  void write();

  const Checkpoint& checkpoint_;
  bool saving_;
  uint64_t options_hash_ = 0, data_hash_ = 0;
  FitState saved_, state_;
  std::chrono::steady_clock::time_point last_save_;
};

}  // namespace nearkit::detail
