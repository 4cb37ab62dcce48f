// What an Aggregator has added up.
#pragma once

#include <utility>

#include "data/rows.h"
#include "jobs/prepared/running_sums.h"

namespace nearkit::detail {

/// One part's totals. Threads write them side by side.
struct alignas(64) Totals {
  Totals(int64_t k, int64_t cols) : sums(k, cols), weights(k, 1), counts(k, 0), unused_counts(k, 0), fresh(k, 0) {
    weights.reserve({0, 1});
  }

  void reserve_as(const Totals& other) {
    sums.reserve_as(other.sums);
    weights.reserve_as(other.weights);
  }

  void add(const Totals& other) {
    sums.add(other.sums);
    weights.add(other.weights);
    std::ranges::transform(counts, other.counts, counts.begin(), std::plus());
    std::ranges::transform(fresh, other.fresh, fresh.begin(), std::plus());
  }

  /// Gives the fresh rows their weight of 1 each.
  void settle() {
    int64_t* ones = weights.ones();
    for (size_t label = 0; label < fresh.size(); ++label) {
      ones[label] += fresh[label];
      counts[label] += std::exchange(fresh[label], 0);
    }
  }

  void clear() {
    sums.clear();
    weights.clear();
    std::ranges::fill(counts, 0);
    std::ranges::fill(fresh, 0);
  }

  [[nodiscard]] RunningSums::Window products() const { return RunningSums::Window::of(range, weight_range); }

  RunningSums sums, weights;
  Vector<int64_t> counts, unused_counts;
  Vector<int64_t> fresh;  // Counts of rows without weights, which are not yet in `counts` and `weights`.
  int64_t uncarried = 0;  // Rows.

  // Of the running call.
  Range range, weight_range;
  RowScratch rows, row_weights;
  Storage<int32_t> labels;
};

}  // namespace nearkit::detail
