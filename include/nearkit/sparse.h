// Jobs on sparse rows. Each call gives the bits that it gives on the same rows with their zeros written out, and makes
// no dense copy. The centers are dense. They run on the CPU.
#pragma once

#include <cstdint>

#include "nearkit/assign.h"
#include "nearkit/kmeans.h"
#include "nearkit/matrix.h"
#include "nearkit/models.h"
#include "nearkit/silhouette.h"

namespace nearkit {

/// Compressed sparse rows (CSR) in the caller's memory, which must outlive the call. Row i has the entries from
/// offsets[i] up to offsets[i + 1], with their columns in rising order. Offsets and columns are integers of any type.
struct SparseView {
  SparseView(const VectorView& row_offsets, const VectorView& entry_columns, const VectorView& entry_values,
             int64_t col_count)
      : offsets(row_offsets), columns(entry_columns), values(entry_values), cols(col_count) {}

  VectorView offsets;  ///< One more than there are rows, from 0 to the number of entries.
  VectorView columns, values;
  int64_t cols;
};

/// Init::hierarchical and Init::optimal are refused.
KMeansResult kmeans(const SparseView& data, int64_t k, const KMeansOptions& options = {});

AssignResult assign(const SparseView& data, const MatrixView& centers, const AssignOptions& options = {});

TrainResult train(const SparseView& data, const VectorView& labels, int64_t per_label,
                  const TrainOptions& options = {});

/// It writes the rows out a few at a time, so it takes as long as on dense rows.
SilhouetteResult silhouette_score(const SparseView& data, const VectorView& labels,
                                  const SilhouetteOptions& options = {});

}  // namespace nearkit
