#pragma once

#include "data/parts/ranks.h"
#include "data/rows.h"
#include "nearkit/silhouette.h"
#include "runtime/context.h"

namespace nearkit::detail {

inline double silhouette_of(double to_own, double to_nearest) {
  return to_own == to_nearest ? 0 : (to_nearest - to_own) / std::max(to_own, to_nearest);
}

/// Rows with labels from 0 to clusters - 1, which need not be in memory at once. Every rank sees them all.
struct LabelledRows {
  struct Chunk {
    Rows rows;  // Under cosine, sparse ones are unit vectors already.
    const int32_t* labels;
  };

  int64_t rows, cols, clusters, chunk_rows;  // Sparse rows are one chunk, and give their likely_cols().
  /// The chunk is valid until the next call. All ranks make the same calls.
  std::function<Chunk(int64_t begin, int64_t count)> read;
  /// If there are any, the lightest row that has weight counts as one copy, and the others as so many more.
  VectorView weights{};
};

/// The mean silhouette of a sample of the rows, each of which is measured against all. It is 0 for a single cluster.
SilhouetteResult sampled_silhouette(Context& context, Ranks& ranks, const LabelledRows& input,
                                    const SilhouetteOptions& options);

}  // namespace nearkit::detail
