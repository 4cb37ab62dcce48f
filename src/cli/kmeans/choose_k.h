// Fits each k of a range, and keeps the fit with the highest silhouette.
#pragma once

#include "cli/files/large_input.h"
#include "io/plot/kmeans_plot.h"

namespace nearkit::cli {

struct KRange {
  int32_t least = 0, most = 0;
  bool compares = false;  ///< It was given as a range, if only of one k.
};

/// Takes "8" or "2-12".
Setter k_or_range(KRange& range);

struct Trials {
  std::vector<io::Trial> list;
  int64_t silhouette_rows = 0;

  /// Adds them to the JSON object and to the summary.
  void describe(int64_t kept_k, int64_t rows, Report& report) const;
};

/// What a comparison keeps beside each fit: a chunk of rows for the silhouettes, and the best labels so far.
int64_t comparing_bytes(const LargeInput& data);

/// The lowest k wins a tie. Without a comparison it is a plain fit, and there are no trials. `weights` are all ranks'.
KMeansResult fit_best(detail::Ranks& ranks, LargeInput& data, const VectorView& weights, const KRange& range,
                      const KMeansOptions& options, Trials& trials);

}  // namespace nearkit::cli
