// What a search wants for each query: its k nearest rows, or all the rows within a radius.
#pragma once

#include <cmath>
#include <cstdint>

namespace nearkit::detail {

struct SearchGoal {
  static SearchGoal nearest(int64_t k) { return {k, HUGE_VAL}; }
  static SearchGoal within(double radius_key) { return {0, radius_key}; }

  [[nodiscard]] bool by_radius() const { return k == 0; }

  int64_t k;     // The most rows that a query keeps, or 0 where they are not counted.
  double limit;  // No row with a higher key is wanted.
};

}  // namespace nearkit::detail
