// The memory that a fit cannot do without.
#pragma once

#include "data/memory.h"
#include "data/parts/shard.h"
#include "nearkit/kmeans.h"

namespace nearkit::detail {

class FitMemory {
 public:
  FitMemory(Context& context, const Ranks& ranks, const MatrixView& own, int64_t k, const KMeansOptions& options);

  /// What a streamed fit can spare for seeding's lists.
  [[nodiscard]] int64_t list_row_bytes() const;

  /// Chooses the rows of a chunk. A limit that is sure to be too small is refused now, and not after a long pass.
  int64_t plan_chunks(int64_t forced_rows);

  /// Counts it in the context, once the values are known.
  void claim(Shard& shard) const;

 private:
  [[nodiscard]] int64_t cluster_bytes(int64_t sums) const;
  [[nodiscard]] int64_t chunk_row_bytes() const;
  [[nodiscard]] int64_t chunk_rows(int64_t sums) const;
  [[nodiscard]] int64_t streamed_bytes(int64_t sums, int64_t chunk_rows) const;

  Context& context_;
  MatrixView own_;
  int64_t k_;
  bool seeded_, streamed_ = false;
  int64_t best_labels_, sums_, copies_, forced_rows_ = 0;
};

/// No less than kmeans() will insist on, for some rows of this data on so many threads. A part of the data has no more
/// digits than the whole, and its weights may cost its sums two more limbs.
int64_t least_fit_bytes(const Dataset& whole, int64_t rows, int64_t k, int64_t threads);

}  // namespace nearkit::detail
