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

  /// One lane of one query: a row from each panel.
  struct Lane {
    int query, lane;
    const float* scores;
    int64_t stride;
  };

  /// Calls visit(lane) for each lane that holds a score of at most limit(query). A limit may fall meanwhile.
  template <class Limit, class Visit>
  void for_lanes(const Limit& limit, const Visit& visit) {
    std::array<int32_t, kRowPadding> room;
    for (int query = 0; query < count_; ++query) {
      const float most = limit(query);
      if (lowest_[query] > most) continue;
      const float* minima = &minima_[query * size_];
      for (const int32_t lane : list_rows(size_, room.data(), [=](int i) { return minima[i] <= most; })) {
        if (minima[lane] <= limit(query)) visit(Lane{query, lane, &scores_[query * panels_ * size_ + lane], size_});
      }
    }
  }

 private:
  Kernel<kernels::ScoresWide> kernel_;
  int tile_rows_, size_;
  int count_ = 0;
  int64_t panels_ = 0;
  Storage<float> scores_, minima_, lowest_;
};

}  // namespace nearkit::detail
