// The scores of some queries for a run of panels. On a device, only the lanes that are asked for come back.
#pragma once

#include <vector>

#include "jobs/neighbors/query_block.h"
#include "kernels/device_panels.h"
#include "runtime/tuning.h"

namespace nearkit::detail {

class ScoreTile {
 public:
  /// The most queries, and the most pairs, in one call of the kernel. A CPU's tile stays in its cache.
  static constexpr int kMostHostQueries = 96;
  static int most_queries(Target target) { return target.device == nullptr ? kMostHostQueries : 1024; }
  static int64_t most_pairs(Target target) {
    return target.device == nullptr ? 96 * target.tuning().run_rows : 1 << 22;
  }

  ScoreTile(Target target, ElementType type);

  /// The queries that the kernel takes at a time.
  [[nodiscard]] int tile_rows() const { return tile_rows_; }

  /// A run of the base as compute() should get it. On a device that is a copy, which lasts until the next call.
  kernels::PanelRun bring(const Context& context, const PackedBase& packed, const kernels::PanelRun& run);

  void compute(const kernels::ListedRows& queries, const kernels::PanelRun& run);

  /// On the host: all of them, as (row of the run, query).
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
        if (target_.device != nullptr) {
          wanted_.push_back({query, lane, nullptr, 1});
        } else if (minima[lane] <= limit(query)) {
          visit(Lane{query, lane, &scores_[query * panels_ * size_ + lane], size_});
        }
      }
    }
    if (wanted_.empty()) return;
    download_wanted();
    for (const Lane& lane : wanted_) visit(lane);
  }

 private:
  void download_wanted();

  Target target_;
  Kernel<kernels::ScoresWide> kernel_;
  int tile_rows_, size_;
  int count_ = 0;
  int64_t panels_ = 0;
  Storage<float> scores_, minima_, lowest_;
  DeviceArray device_scores_;
  DevicePanels device_run_;
  std::vector<Lane> wanted_;
};

}  // namespace nearkit::detail
