// The rows that the screen could not rule out as one query's neighbours.
#pragma once

#include <algorithm>

#include "data/top_k.h"
#include "jobs/neighbors/sweep/query_block.h"
#include "runtime/storage.h"

namespace nearkit::detail {

class Shortlist {
 public:
  /// The list is pruned at this length. With a greater capacity, the length grows while pruning leaves many rows.
  static int64_t usual_capacity(int64_t k) { return 4 * k + 192; }
  static int64_t bytes(int64_t k, int64_t capacity) {
    return capacity * kBytes<Entry> + k * kBytes<double> + kBytes<Shortlist>;
  }

  /// No row with a true score above `known` is wanted. With k = 0, all the others are.
  void reset(int64_t k, int64_t capacity, const Tolerance& tolerance, double known) {
    k_ = k;
    capacity_ = capacity;
    full_at_ = std::min(capacity, usual_capacity(k));
    tolerance_ = tolerance;
    worst_.reset(std::max<int64_t>(k, 1), known);
    limit_ = tolerance.limit(known);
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
    tighten(worst_.cutoff());
  }

  /// No row with a true score above `known` is wanted any more.
  void tighten(double known) { limit_ = std::min(limit_, tolerance_.limit(known)); }

  /// Whether it is time to take some rows, since many of them are too close to tell apart.
  [[nodiscard]] bool crowded() {
    if (std::ssize(entries_) < full_at_) return false;
    prune();
    return 4 * std::ssize(entries_) > 3 * full_at_;
  }

  /// For a list that was crowded. False if its capacity leaves too little room.
  [[nodiscard]] bool make_room() {
    prune();
    full_at_ = std::clamp(2 * std::ssize(entries_), full_at_, capacity_);
    return 4 * std::ssize(entries_) <= 3 * full_at_;
  }

  /// Moves the rows that are still within the limit to `positions`, in their order. With room to `rank` them, it takes
  /// only about the k that score lowest, whose distances may then rule out many of the others.
  void take(Vector<int32_t>& positions, TopK<float>* rank = nullptr) {
    worst_.thin();
    tighten(worst_.cutoff());
    prune();
    float most = limit_;
    if (rank != nullptr) {
      rank->reset(std::max<int64_t>(k_, 1), most);
      if (k_ > 0 && std::ssize(entries_) > k_ + k_ / 8 + 2) {
        for (const Entry& entry : entries_) {
          if (entry.score < rank->cutoff()) rank->add(entry.score);
        }
      }
      rank->thin();
      most = rank->cutoff();
    }
    positions.reserve(capacity_);
    positions.resize(entries_.size());
    // Both lists are written without branches, which would be coin tosses.
    size_t taken = 0, kept = 0;
    for (const Entry entry : entries_) {
      positions[taken] = entry.position;
      entries_[kept] = entry;
      const auto stays = static_cast<size_t>(entry.score > most);
      kept += stays;
      taken += 1 - stays;
    }
    positions.resize(taken);
    entries_.resize(kept);
  }

 private:
  struct Entry {
    float score;
    int32_t position;
  };

  void prune() {
    size_t kept = 0;
    for (const Entry entry : entries_) {
      entries_[kept] = entry;
      kept += static_cast<size_t>(entry.score <= limit_);
    }
    entries_.resize(kept);
  }

  int64_t k_ = 1, capacity_ = 0, full_at_ = 0;
  Tolerance tolerance_;
  float limit_ = 0;
  TopK<double> worst_;
  Vector<Entry> entries_;
};

}  // namespace nearkit::detail
