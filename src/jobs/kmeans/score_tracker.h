// Each iteration's inertia from the clusters' sums alone, so that no row has to be visited for it.
//
// Around any fixed point, the rows' total sum of squares is within + between, where `within` is the inertia around
// the clusters' means and `between` adds up mass * |mean - point|^2. So `within` falls by what `between` gains, and
// the inertia of the present centers is within + the sum of mass * shift^2. Under cosine the total is the weight,
// `between` adds up the masses, and the shifts count half.
#pragma once

#include <optional>
#include <vector>

#include "data/dataset.h"

namespace nearkit::detail {

/// The centers that the current sums call for, and how far they lie from the present ones.
struct Means {
  Metric metric;
  Matrix<double> next;
  std::vector<double> masses;          // The scaled weight of each cluster. Under cosine, times the length of its mean.
  std::vector<double> squared_shifts;  // From each center to the next. Above 0 for every one that was recomputed.
  std::vector<int32_t> touched{};      // The clusters that rows joined or left. The others keep their centers.
  std::vector<int32_t> empty{};        // Those without weight, and under cosine those whose mean is zero.
};

struct ScoreTracker {
  /// A sum, and an estimate of its rounding error.
  struct Estimate {
    double value = 0, error = 0;
  };

  /// Call after each update of the means. Gives nothing before the first anchor, or when cancellation may have cost the
  /// estimate too many digits.
  std::optional<double> estimate(Context& context, const Means& means);

  /// Starts afresh from the present centers' inertia, found by a pass over the rows.
  void anchor(Context& context, const Means& means, double inertia);

  /// The last steps of those two, for a device that makes the others. `change` is what `between` lost, and `gain` the
  /// sum of mass * shift^2. Both add up the touched clusters in the order of their labels.
  std::optional<double> estimate(const Estimate& change, const Estimate& gain);
  void anchor(double inertia, const Estimate& gain);

  /// What rounding a mean near the point can be off by.
  [[nodiscard]] double rounding() const;
  void set_point(std::vector<double> coordinates);

  std::vector<double> point;
  double point_length = 0;
  std::vector<double> between, masses;
  Estimate within;
};

}  // namespace nearkit::detail
