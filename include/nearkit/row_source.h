// Jobs on rows that are not in memory. Each gives the bits that it gives on a MatrixView of the same rows.
#pragma once

#include <cstdint>

#include "nearkit/kmeans.h"
#include "nearkit/matrix.h"
#include "nearkit/models.h"
#include "nearkit/nearest.h"

namespace nearkit {

/// Supplies rows a stretch at a time: from a file, a database or a formula.
class RowSource {
 public:
  virtual ~RowSource() = default;

  [[nodiscard]] virtual int64_t rows() const = 0;
  [[nodiscard]] virtual int64_t cols() const = 0;
  [[nodiscard]] virtual ElementType type() const = 0;

  /// Writes `count` rows, from row `first` on, to `out`, one after another without gaps. A row must be the same
  /// each time that it is asked for. Calls never overlap, but most come from a thread that reads ahead, and not all
  /// come in order. An exception ends the job and reaches its caller.
  virtual void read(int64_t first, int64_t count, void* out) = 0;
};

/// Reads the rows once for each iteration, and keeps at most 24 bytes for each. A GPU keeps those that fit.
KMeansResult kmeans(RowSource& data, int64_t k, const KMeansOptions& options = {});

/// These read the rows once.
PredictResult<int64_t> predict(const PerLabelModel& model, RowSource& data, const PredictOptions& options = {});
PredictResult<int32_t> predict(const KMeansModel& model, RowSource& data, const PredictOptions& options = {});
NearestResult nearest(RowSource& base, const MatrixView& queries, const NearestOptions& options = {});

/// Each pass over the rows gathers as many parts of the partition as the memory holds. The largest has to fit, and
/// without a partition that is all the rows.
DuplicateResult duplicate_groups(RowSource& data, double radius, const DuplicateOptions& options = {});

}  // namespace nearkit
