#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>

namespace nearkit::detail {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// The shortest of five runs, or of as many as fill `least_seconds`, since noise only ever adds time.
double best_seconds(const auto& run, double least_seconds = 0) {
  double best = HUGE_VAL;
  const Stopwatch all;
  for (int turn = 0; turn < 5 || all.seconds() < least_seconds; ++turn) {
    const Stopwatch one;
    run();
    best = std::min(best, one.seconds());
  }
  return best;
}

}  // namespace nearkit::detail
