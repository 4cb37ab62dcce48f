// Finds the rows of a block that each of some points may be closer to than their nearest seed is.
#pragma once

#include "search/screen.h"

namespace nearkit::detail {

class PoolScreen {
 public:
  /// reach[row] bounds the row's distance to its seed in the frame. Calls mark(row, point, lower) for each pair that
  /// the screen cannot rule out, where `lower` bounds the pair's distance. A point's rows come in no order.
  template <class Mark>
  Effort run(Screen& screen, const Groups& groups, const Block& block, const float* reach, int worker,
             const Mark& mark) {
    constexpr int64_t kRoom = kMaxBlockRows + kRowPadding;
    float* bounds = bounds_.reserve(3 * kRoom);
    const Nearest found{positions_.reserve(kRoom), bounds, bounds + kRoom, bounds + 2 * kRoom};
    Effort effort{.rows = block.size, .scanned = block.size * groups.centers()};
    const auto note = [&](int32_t row, int32_t point, float lower) {
      mark(row, point, lower);
      // Only a mark that may be in vain counts against the screen.
      effort.confirmed += found.upper[row] > reach[row] ? 1 : 0;
    };

    screen.load(block, all_rows(block.size), worker);
    for (int group = 0; group < groups.count(); ++group) {
      const Picks points = groups.labels(group);
      screen.nearest(all_rows(block.size), group, found, worker);
      const Picks single = list_rows(block.size, rows_.reserve(kMaxBlockRows), [=](int row) {
        return (found.lower[row] <= reach[row]) != (found.second[row] <= reach[row]);
      });
      for (const int32_t row : single) note(row, points[found.position[row]], found.lower[row]);

      const Picks several = list_rows(block.size, several_.reserve(kMaxBlockRows),
                                      [=](int row) { return found.second[row] <= reach[row]; });
      if (several.empty()) continue;
      const LowerBounds all = screen.lower_bounds(several, group, worker);
      for (int64_t i = 0; i < std::ssize(several); ++i) {
        const float* lower = all.values + i * all.row_stride;
        const float limit = reach[several[i]];
        const Picks near = list_rows(static_cast<int>(points.size()), rows_.data(),
                                     [&](int c) { return lower[c * all.center_stride] <= limit; });
        for (const int32_t c : near) note(several[i], points[c], lower[c * all.center_stride]);
      }
    }
    return effort;
  }

 private:
  Storage<int32_t> positions_, rows_, several_;
  Storage<float> bounds_;
};

}  // namespace nearkit::detail
