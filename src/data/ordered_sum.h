// The order in which a distance is summed, for loops that skip zeros.
#pragma once

#include <array>
#include <cstdint>

namespace nearkit::detail {

class OrderedSum {
 public:
  /// The length of a unit vector always takes eight partial sums.
  explicit OrderedSum(bool wide) : lane_mask_(wide ? 7 : 0) {}

  /// Columns come in rising order.
  void add(int64_t col, double term) { p_[col & lane_mask_] += term; }
  [[nodiscard]] double total() const {
    return ((p_[0] + p_[4]) + (p_[2] + p_[6])) + ((p_[1] + p_[5]) + (p_[3] + p_[7]));
  }

 private:
  int64_t lane_mask_;
  std::array<double, 8> p_{};
};

}  // namespace nearkit::detail
