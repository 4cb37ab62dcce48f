// Tells which of two candidates is faster, on a machine whose speed drifts.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

namespace nearkit::detail {

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

/// The median distance from the median, as a share of that.
inline double spread(std::vector<double> values) {
  const double middle = median(values);
  for (double& value : values) value = std::abs(value / middle - 1);
  return median(std::move(values));
}

/// Two sides that took turns, so that a slow moment hit both.
class Race {
 public:
  /// A smaller difference is not worth a change, and is no loss.
  static constexpr double kLeastGain = 0.02;

  /// Each side returns its seconds. `to_win` ends the race as soon as the candidate can no longer win.
  Race(const std::function<double()>& candidate, const std::function<double()>& rival, bool to_win) {
    for (int turn = 0; turn < kTurns && !(to_win && turn - ahead_ > kMostUpsets); ++turn) {
      const bool rival_first = turn % 2 == 0;
      if (rival_first) theirs_.push_back(rival());
      const double ours = candidate();
      if (!rival_first) theirs_.push_back(rival());
      ratios_.push_back(ours / theirs_.back());
      ahead_ += ratios_.back() < 1 ? 1 : 0;
    }
  }

  /// Chance alone gives a win in about one race of fifty.
  [[nodiscard]] bool won() const {
    return ahead_ >= kTurns - kMostUpsets && ratio() < 1 - std::max(kLeastGain, noise());
  }
  /// It takes less to be suspected of a loss than to win.
  [[nodiscard]] bool lost() const { return ahead_ <= kTurns / 3 && ratio() > 1 + kLeastGain; }

  [[nodiscard]] double ratio() const { return median(ratios_); }
  [[nodiscard]] double rival_seconds() const { return median(theirs_); }
  [[nodiscard]] double noise() const { return spread(ratios_); }

 private:
  static constexpr int kTurns = 9, kMostUpsets = 1;

  std::vector<double> theirs_, ratios_;
  int ahead_ = 0;
};

}  // namespace nearkit::detail
