// The rows that the screen could not rule out as one query's neighbours.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "neighbors/query_block.h"

namespace nearkit::detail {

class QueryShortlist {
 public:
  /// The list is pruned at this length, and confirmed if that leaves more than half.
  static int64_t capacity(int64_t k) { return 4 * k + 192; }
  static int64_t bytes(int64_t k) { return 8 * (capacity(k) + k) + 128; }

  void reset(int64_t k, const Tolerance& tolerance) {
    k_ = k;
    tolerance_ = tolerance;
    limit_ = std::numeric_limits<float>::infinity();
    worst_.clear();
    entries_.clear();
  }

  /// No row with a higher score can be a neighbour.
  [[nodiscard]] float limit() const { return limit_; }

  /// Takes a row whose true score is from `score` to `worst`.
  void add(int32_t position, float score, double worst) {
    entries_.push_back({score, position});
    if (std::ssize(worst_) < k_) {
      worst_.push_back(worst);
      if (std::ssize(worst_) < k_) return;
      std::ranges::make_heap(worst_);
    } else if (worst < worst_.front()) {
      replace_top(worst);
    } else {
      return;
    }
    // Rounding to nearest never passes a float, so it loses no score that is within the limit.
    limit_ = static_cast<float>(std::min(tolerance_.limit(worst_.front()), double{std::numeric_limits<float>::max()}));
  }

  /// Whether it is time to take the rows, since many of them are too close to tell apart.
  [[nodiscard]] bool crowded() {
    if (std::ssize(entries_) < capacity(k_)) return false;
    std::erase_if(entries_, [&](const Entry& entry) { return entry.score > limit_; });
    return 2 * std::ssize(entries_) > capacity(k_);
  }

  /// Moves the rows that are still within the limit to `positions`. The limit stays.
  void take(std::vector<int32_t>& positions) {
    positions.clear();
    for (const Entry& entry : entries_) {
      if (entry.score <= limit_) positions.push_back(entry.position);
    }
    entries_.clear();
  }

 private:
  struct Entry {
    float score;
    int32_t position;
  };

  void replace_top(double worst) {
    size_t at = 0;
    for (size_t child = 1; child < worst_.size(); child = 2 * at + 1) {
      if (child + 1 < worst_.size()) child += worst_[child + 1] > worst_[child] ? 1 : 0;
      if (worst_[child] <= worst) break;
      worst_[at] = worst_[child];
      at = child;
    }
    worst_[at] = worst;
  }

  int64_t k_ = 1;
  Tolerance tolerance_;
  float limit_ = 0;
  std::vector<double> worst_;  // The k lowest so far, as a heap once there are k.
  std::vector<Entry> entries_;
};

}  // namespace nearkit::detail
