// The rows that the screen could not rule out as one query's neighbours.
#pragma once

#include <algorithm>

#include "data/top_k.h"
#include "jobs/neighbors/sweep/query_block.h"
#include "runtime/storage.h"

namespace nearkit::detail {

class Shortlist {
 public:
  /// The list is pruned at its capacity, and confirmed if that leaves more than half.
  static int64_t usual_capacity(int64_t k) { return 4 * k + 192; }
  static int64_t bytes(int64_t k, int64_t capacity) {
    return capacity * kBytes<Entry> + k * kBytes<double> + kBytes<Shortlist>;
  }

  /// No row with a true score above `known` is wanted. With k = 0, all the others are.
  void reset(int64_t k, int64_t capacity, const Tolerance& tolerance, double known) {
    k_ = k;
    capacity_ = capacity;
    tolerance_ = tolerance;
    worst_.reset(std::max<int64_t>(k, 1), known);
    update_limit();
    entries_.clear();
    if (Recycler::current() != nullptr) entries_.reserve(capacity);  // So that no data needs more.
  }

  /// No row with a higher true score is wanted.
  [[nodiscard]] double known() const { return worst_.cutoff(); }

  /// No row with a higher score can be a neighbour.
  [[nodiscard]] float limit() const { return limit_; }

  /// Takes a row whose true score is from `score` to `worst`.
  void add(int32_t position, float score, double worst) {
    entries_.push_back({score, position});
    if (k_ == 0 || worst >= worst_.cutoff()) return;
    worst_.add(worst);
    update_limit();
  }

  /// Whether it is time to take the rows, since many of them are too close to tell apart.
  [[nodiscard]] bool crowded() {
    if (std::ssize(entries_) < capacity_) return false;
    std::erase_if(entries_, [&](const Entry& entry) { return entry.score > limit_; });
    return 2 * std::ssize(entries_) > capacity_;
  }

  /// Moves the rows that are still within the limit to `positions`. The limit stays.
  void take(Vector<int32_t>& positions) {
    worst_.thin();
    update_limit();
    positions.clear();
    positions.reserve(capacity_);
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

  void update_limit() { limit_ = tolerance_.limit(worst_.cutoff()); }

  int64_t k_ = 1, capacity_ = 0;
  Tolerance tolerance_;
  float limit_ = 0;
  TopK<double> worst_;
  Vector<Entry> entries_;
};

}  // namespace nearkit::detail
