// Finds the parameters that are fastest on this machine. They never change a result. See docs/guides/tuning.md.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nearkit/execution.h"
#include "nearkit/matrix.h"

namespace nearkit {

enum class TuneJob { kmeans_and_nearest, kmeans, assign, nearest };

struct TuneOptions {
  TuneJob job = TuneJob::kmeans_and_nearest;
  /// Rows like those of your calls. Without them, a standard shape of each kind is timed.
  MatrixView data{};
  /// With `data`: the number of centers, or for TuneJob::nearest of neighbours.
  int64_t k = 0;
  /// With `data`: the rows or queries in one call of assign or nearest. 0 means many.
  int64_t batch = 0;
  /// No more candidates are tried after this long.
  double seconds = 50;
  /// The search starts from the profile, if there is one. On a GPU target it chooses among the schedules alone.
  Execution execution{};
};

/// One set of parameters, timed against another.
struct TuneTrial {
  std::string job, kind;  ///< What was timed, such as "kmeans" and "wide-few".
  std::string change;     ///< Such as "block_bytes 196608".
  double seconds = 0;
  double rival_seconds = 0;
  double noise = 0;  ///< The share by which equal runs typically differ.
  bool kept = false;
};

struct TuneResult {
  Profile profile;
  std::vector<TuneTrial> candidates;  ///< Each against the best before it.
  std::vector<TuneTrial> outcomes;    ///< For each job and kind, the profile against the defaults.
  std::string target;
  std::vector<std::string> warnings;  ///< Among them, that the machine was too noisy to tell small gains.
};

TuneResult tune(const TuneOptions& options = {});

}  // namespace nearkit
