// Lists the centers of a range whose lower bound is within a row's limit.
#pragma once

#include "search/host/screen.h"

namespace nearkit::detail {

/// One thread's lister. It shows each candidate as visit(row, label, lower bound).
class CandidateLister {
 public:
  /// Takes a row that may have several candidates. Rows have to rise.
  void defer(int32_t row) { waiting_.push_back(row); }

  /// Scans the waiting rows against the centers. Returns the number of pairs.
  template <class Visit>
  int64_t rescan(Screen& screen, const Groups& groups, CenterRange centers, const float* limits, int worker,
                 const Visit& visit) {
    const int size = centers.count;
    const Indices labels = groups.order().subspan(centers.first);
    const size_t batch = round_up(ceil_div(kBatchPairs, size), kRowPadding);
    for (size_t first = 0; first < waiting_.size(); first += batch) {
      const Indices rows = Indices(waiting_).subspan(first, std::min(batch, waiting_.size() - first));
      const LowerBounds found = screen.lower_bounds(rows, centers, worker);
      for (int64_t i = 0; i < std::ssize(rows); ++i) {
        const float *lower = found.values + i * found.row_stride, limit = limits[rows[i]];
        if (found.center_stride != 1) {
          float* dense = gathered_.reserve(size);
          for (int c = 0; c < size; ++c) dense[c] = lower[c * found.center_stride];
          lower = dense;
        }
        for (const int32_t c : list_rows(size, within_.reserve(size), [=](int at) { return lower[at] <= limit; }))
          visit(rows[i], labels[c], lower[c]);
      }
    }
    const int64_t pairs = std::ssize(waiting_) * size;
    waiting_.clear();
    return pairs;
  }

  /// Screens a whole block, and shows every candidate in every group, in no order. limits[row] is an upper
  /// bound in the frame. Counts as confirmed the candidates that may be in vain.
  template <class Visit>
  WorkCounts list_all(Screen& screen, const Groups& groups, const Block& block, const float* limits, int worker,
                      const Visit& visit) {
    WorkCounts counts{.rows = block.size, .scanned = block.size * groups.centers()};
    screen.load(block, all_rows(block.size), worker);
    const auto refine = [&](Indices rows, std::span<int32_t> labels) {
      for (int32_t& label : labels) label = groups.order()[label];
      const Nearest tight = found_.reserve(std::ssize(rows));
      screen.refine(rows, labels, tight.lower, tight.upper, worker);
      for (size_t i = 0; i < rows.size(); ++i) {
        if (tight.lower[i] > limits[rows[i]]) continue;
        visit(rows[i], labels[i], tight.lower[i]);
        counts.confirmed += tight.upper[i] > limits[rows[i]] ? 1 : 0;
      }
    };
    if (screen.mark(std::span(limits, block.size), std::ref(refine), worker)) return counts;

    const Nearest found = found_.reserve(block.size);
    for (int group = 0; group < groups.count(); ++group) {
      const Indices labels = groups.labels(group);
      const auto show = [&](int32_t row, int32_t label, float lower) {
        visit(row, label, lower);
        counts.confirmed += found.upper[row] > limits[row] ? 1 : 0;
      };
      screen.nearest(all_rows(block.size), groups.range(group), found, worker);
      for (const int32_t row :
           list_rows(block.size, within_.reserve(kMaxBlockRows), [=](int i) { return found.lower[i] <= limits[i]; })) {
        found.second[row] > limits[row] ? show(row, labels[found.position[row]], found.lower[row]) : defer(row);
      }
      rescan(screen, groups, groups.range(group), limits, worker, show);
    }
    return counts;
  }

 private:
  /// The bounds of a batch stay in the second cache.
  static constexpr int64_t kBatchPairs = 32768;

  NearestStorage found_;
  std::vector<int32_t> waiting_;
  Storage<int32_t> within_;
  Storage<float> gathered_;
};

}  // namespace nearkit::detail
