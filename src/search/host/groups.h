// The centers in groups. A screen scans a group at a time, and bounds can rule out a whole group for a row.
#pragma once

#include <vector>

#include "data/lists.h"
#include "runtime/context.h"

namespace nearkit::detail {

/// One bit for each group fits in 32.
constexpr int kMaxGroups = 32;

/// Consecutive centers in the order of the groups. It starts where a group does.
struct CenterRange {
  int32_t first = 0, count = 0;

  bool operator==(const CenterRange&) const = default;
};

class Groups {
 public:
  /// k centers in their own order, in groups of `size`. The last may be smaller.
  Groups(int64_t k, int64_t size);
  explicit Groups(int64_t k) : Groups(k, k) {}

  /// Reorders the centers so that those in a group lie near each other. One group keeps its order.
  void gather_neighbors(Context& context, const Matrix<double>& centers);

  /// Within each group, puts the centers that moved furthest first.
  void sort_by_shift(Context& context, std::span<const float> shifts);

  /// Whether there is one group in the centers' own order, so that a position is a label.
  [[nodiscard]] bool plain() const { return count() == 1 && !sorted_; }

  [[nodiscard]] int count() const { return static_cast<int>((std::ssize(order_) + size_ - 1) / size_); }
  [[nodiscard]] int64_t size() const { return size_; }
  [[nodiscard]] int64_t centers() const { return std::ssize(order_); }

  /// All the labels, group after group.
  [[nodiscard]] Indices order() const { return order_; }
  [[nodiscard]] CenterRange range(int group) const {
    return {static_cast<int32_t>(group * size_), static_cast<int32_t>(std::min(size_, centers() - group * size_))};
  }
  [[nodiscard]] Indices labels(int group) const { return order().subspan(group * size_, range(group).count); }
  [[nodiscard]] int group_of(int32_t label) const { return group_of_[label]; }

 private:
  void index_groups();

  int64_t size_;
  bool sorted_ = false;
  std::vector<int32_t> order_;
  std::vector<uint8_t> group_of_;
};

}  // namespace nearkit::detail
