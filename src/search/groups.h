// The centers in groups. A screen scans a group at a time, and bounds can rule out a whole group for a row.
#pragma once

#include <vector>

#include "data/lists.h"
#include "runtime/context.h"

namespace nearkit::detail {

/// One bit for each group fits in 32, and a group is a whole number of any kernel's panels.
constexpr int kMaxGroups = 32, kGroupMultiple = 32;

class Groups {
 public:
  /// k centers in their own order, in groups of `size`. The last may be smaller.
  Groups(int64_t k, int64_t size);
  explicit Groups(int64_t k) : Groups(k, k) {}

  /// Reorders the centers so that those in a group lie near each other. One group keeps its order.
  void gather_neighbors(Context& context, const Matrix<double>& centers);

  /// Reorders the centers so that those in a group moved about as far. Then a few restless centers no longer wear
  /// down the bounds of every group.
  void gather_by_shift(std::span<const double> squared_shifts);

  [[nodiscard]] int count() const { return static_cast<int>((std::ssize(order_) + size_ - 1) / size_); }
  [[nodiscard]] int64_t size() const { return size_; }
  [[nodiscard]] int64_t centers() const { return std::ssize(order_); }

  /// All the labels, group after group.
  [[nodiscard]] Picks order() const { return order_; }
  [[nodiscard]] Picks labels(int group) const {
    return order().subspan(group * size_, std::min(size_, centers() - group * size_));
  }
  [[nodiscard]] int group_of(int32_t label) const { return group_of_[label]; }

 private:
  void index_groups();

  int64_t size_;
  std::vector<int32_t> order_;
  std::vector<uint8_t> group_of_;
};

}  // namespace nearkit::detail
