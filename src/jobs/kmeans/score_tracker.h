// Each iteration's inertia from the clusters' sums alone, so that no row has to be visited for it.
//
// Around any fixed point, the rows' total sum of squares is within + between, where `within` is the inertia around
// the clusters' means and `between` adds up mass * |mean - point|^2. So `within` falls by what `between` gains, and
// the inertia of the present centers is within + the sum of mass * shift^2. Under cosine the total is the weight,
// `between` adds up the masses, and the shifts count half.
#pragma once

#include <optional>

#include "jobs/kmeans/means.h"

namespace nearkit::detail {

class ScoreTracker {
 public:
  /// A sum, and an estimate of its rounding error.
  struct Estimate {
    double value = 0, error = 0;
  };

  /// What it carries from one iteration to the next.
  struct State {
    std::vector<double> point;
    double point_length = 0;
    std::vector<double> between, masses;
    Estimate within;

    /// What rounding a mean near the point can be off by.
    [[nodiscard]] double rounding() const;
    void set_point(std::vector<double> coordinates);

    /// The last steps of the two functions of these names. `change` is what `between` lost, and `gain` the sum of mass
    /// * shift^2. Both add up the touched clusters in the order of their labels.
    std::optional<double> estimate(const Estimate& change, const Estimate& gain);
    void anchor(double inertia, const Estimate& gain);
  };

  ScoreTracker(Context& context, Metric metric, const Means& means, State& state)
      : context_(context), metric_(metric), means_(means), state_(state) {}

  /// Call after each Means::update. Gives nothing before the first anchor, or when cancellation may have cost the
  /// estimate too many digits.
  std::optional<double> estimate();

  /// Starts afresh from the present centers' inertia, found by a pass over the rows.
  void anchor(double inertia);

 private:
  void add(Estimate& sum, double term, double mass) const;
  [[nodiscard]] Estimate shift_gain() const;
  void measure_between(Indices labels);

  Context& context_;
  Metric metric_;
  const Means& means_;
  State& state_;
};

}  // namespace nearkit::detail
