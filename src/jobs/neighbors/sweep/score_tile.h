// The scores of some queries for a run of panels.
#pragma once

#include "jobs/neighbors/sweep/query_block.h"
#include "kernels/screens.h"
#include "runtime/tuning.h"

namespace nearkit::detail {

class ScoreTile {
 public:
  /// The most queries, and the most pairs, in one call of the kernel, so that a tile stays in cache.
  static constexpr int kMostQueries = 96;
  static int64_t most_pairs(Target target) { return kMostQueries * target.tuning().run_rows; }

  ScoreTile(Target target, ElementType type);

  /// The queries that the kernel takes at a time.
  [[nodiscard]] int tile_rows() const { return tile_rows_; }

  void compute(const kernels::ListedRows& queries, const kernels::PanelRun& run);

  /// All of them, as (row of the run, query).
  [[nodiscard]] Array scores() const { return Array::matrix(scores_.data(), count_, panels_ * size_); }

  /// Which of the run's first `rows` have a score of at most `limit`, in no order. Valid until the next call.
  Indices within(int query, float limit, int64_t rows) {
    return lowest_[query] > limit ? Indices() : list_lanes(query, limit, rows);
  }

 private:
  Indices list_lanes(int query, float limit, int64_t rows);

  Kernel<kernels::ScoresWide> kernel_;
  int tile_rows_, size_;
  int count_ = 0;
  int64_t panels_ = 0;
  Storage<float> scores_, minima_, lowest_;
  Storage<int32_t> listed_;
};

}  // namespace nearkit::detail
