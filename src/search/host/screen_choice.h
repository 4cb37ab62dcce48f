// The one rule for stepping to a tighter screen, for labels and for neighbours.
#pragma once

#include <bit>

#include "search/costs.h"

namespace nearkit::detail {

class ScreenChoice {
 public:
  /// `kinds` go from the cheapest to the tightest. `stored` is as in Costs.
  ScreenChoice(Target target, const Dataset& dataset, const std::vector<ScreenKind>& kinds, bool stored) {
    for (const ScreenKind kind : kinds) stages_.emplace_back(kind, Costs(target, dataset, kind, stored));
  }

  [[nodiscard]] ScreenKind current() const { return stages_[stage_].first; }
  [[nodiscard]] const Costs& costs() const { return stages_[stage_].second; }

  /// Starts again from the cheapest screen, for a new kind of pass.
  void restart() { passes_ = stage_ = 0; }

  /// Ties and poor centers fade as a fit goes on, so the cheaper screens get new chances, ever more rarely.
  void begin_pass() {
    if (std::has_single_bit(++passes_)) stage_ = 0;
  }

  /// Whether this work of the current screen, with what it left for float64, cost less than the next screen's scans
  /// would.
  [[nodiscard]] bool pays(const WorkCounts& counts, int64_t group_size) const {
    return stage_ + 1 == stages_.size() ||
           costs().total(counts, group_size) < stages_[stage_ + 1].second.scanning(counts, group_size);
  }

  void tighten() { ++stage_; }

 private:
  std::vector<std::pair<ScreenKind, Costs>> stages_;
  size_t stage_ = 0;
  uint64_t passes_ = 0;
};

}  // namespace nearkit::detail
