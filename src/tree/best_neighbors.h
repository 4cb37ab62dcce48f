// The k nearest of the rows that a walk meets.
#pragma once

#include "data/top_k.h"
#include "runtime/storage.h"
#include "tree/neighbors.h"

namespace nearkit::detail {

/// As TopK<TreeNeighbor>. Keeping few neighbours sorted would mispredict a branch for each, so it sorts only their
/// distances, by minima and maxima, and looks at the neighbours again when they are asked for. That saves 7% of a graph
/// on five columns.
class BestNeighbors {
 public:
  void reset(int64_t k, const TreeNeighbor& cutoff) {
    k_ = k;
    count_ = 0;
    cutoff_ = cutoff;
    if (!few()) return many_.reset(k, cutoff);
    std::fill_n(lowest_.begin(), k, cutoff.distance);
  }

  [[nodiscard]] const TreeNeighbor& cutoff() const { return cutoff_; }
  /// At least k once k have been added.
  [[nodiscard]] int64_t size() const { return few() ? count_ : static_cast<int64_t>(many_.size()); }

  /// Takes a neighbour below the cutoff.
  void add(double distance, int32_t index) {
    if (!few()) {
      many_.add({distance, index, 0});
      cutoff_ = many_.cutoff();
      return;
    }
    distances_[count_] = distance;
    indices_[count_++] = index;
    double above = lowest_[k_ - 1];
    for (int64_t i = k_ - 1; i > 0; --i) {
      const double below = lowest_[i - 1];
      lowest_[i] = std::min(std::max(below, distance), above);
      above = below;
    }
    lowest_[0] = std::min(distance, above);
    cutoff_.index = lowest_[k_ - 1] < cutoff_.distance ? INT32_MAX : cutoff_.index;
    cutoff_.distance = lowest_[k_ - 1];
    if (count_ == kRoom) thin();
  }

  std::span<const TreeNeighbor> sorted() {
    if (!few()) return many_.sorted();
    int count = 0;
    for (int i = 0; i < count_; ++i) {
      const double distance = distances_[i];
      distances_[count] = distance;
      indices_[count] = indices_[i];
      count += distance <= cutoff_.distance ? 1 : 0;
    }
    count_ = count;
    // A neighbour's place is the number of lower distances, and then among equal ones a matter of its index.
    std::array<uint8_t, kMostFew + 1> equal{};
    for (int i = 0; i < count; ++i) {
      int64_t first = 0;
      for (int64_t j = 0; j < k_; ++j) first += lowest_[j] < distances_[i] ? 1 : 0;
      int64_t at = first + equal[first]++;
      for (; at > first && indices_[i] < neighbors_[at - 1].index; --at) neighbors_[at] = neighbors_[at - 1];
      neighbors_[at] = {distances_[i], indices_[i], 0};
    }
    return std::span(neighbors_).first(std::min<int64_t>(count, k_));
  }

 private:
  static constexpr int kMostFew = 24, kRoom = 96;

  [[nodiscard]] bool few() const { return k_ > 0 && k_ <= kMostFew; }

  /// From here on an index can rule out a tie, which matters among many equal rows.
  void thin() {
    const std::span<const TreeNeighbor> best = sorted();
    std::ranges::transform(best, distances_.begin(), &TreeNeighbor::distance);
    std::ranges::transform(best, indices_.begin(), &TreeNeighbor::index);
    count_ = static_cast<int>(best.size());
    cutoff_ = best.back();
  }

  int64_t k_ = 0;
  int count_ = 0;
  TreeNeighbor cutoff_{};
  std::array<double, kMostFew> lowest_;
  std::array<double, kRoom> distances_;
  std::array<int32_t, kRoom> indices_;
  std::array<TreeNeighbor, kRoom> neighbors_;
  TopK<TreeNeighbor> many_;
};

}  // namespace nearkit::detail
