// The memory that jobs have in common, in bytes. A piece with buffers of its own counts those beside them.
#pragma once

#include <utility>

#include "data/dataset.h"

namespace nearkit::detail {

/// The promise: extra memory stays within half the input's size, this much a row, 64 MB, and 4 MB for each thread
/// beyond 16.
constexpr int64_t kAllowedRowBytes = 64;

/// Copies of k centers in float64.
constexpr int64_t center_bytes(int64_t copies, int64_t k, int64_t cols) { return copies * k * cols * kBytes<double>; }

/// Labelling holds the centers as given, as unit vectors, and packed.
constexpr int64_t kLabelingCopies = 3;

/// What the threads' tiles take while they work on so many rows. Few rows need a copy in each of two forms, and lists.
constexpr int64_t scratch_bytes(int64_t threads, int64_t rows, int64_t cols) {
  constexpr int64_t kEachThread = 2 << 20, kLeast = 256 << 10, kListsOfRow = 256;
  return std::min(threads * kEachThread, kLeast + rows * (cols * kBytes<double, double> + kListsOfRow));
}

/// The promise for rows of this size, less 16 of its 64 MB for what is not counted.
inline int64_t promised_bytes(const Context& context, int64_t rows, int64_t input_row_bytes) {
  constexpr int64_t kCountedSpare = 48'000'000, kFreeThreads = 16, kThreadBytes = 4'000'000;
  const int64_t spare = kCountedSpare + std::max<int64_t>(context.workers() - kFreeThreads, 0) * kThreadBytes;
  return rows * (input_row_bytes / 2 + kAllowedRowBytes) + spare;
}

/// Counts what a job must have, and caps the rest at the promise.
inline void claim_memory(Context& context, const Dataset& dataset, int64_t row_bytes, int64_t other_bytes) {
  const int64_t rows = dataset.rows(), cols = dataset.cols();
  const int64_t input_row = dataset.raw.stored_cols() * element_size(dataset.raw.view().type());
  context.require_memory(rows * row_bytes + other_bytes + scratch_bytes(context.workers(), rows, cols));
  context.cap_memory(promised_bytes(context, rows, input_row) + other_bytes);
}

/// Optional memory that the context counts for as long as this lasts.
class OptionalClaim {
 public:
  explicit OptionalClaim(Context& context) : context_(context) {}
  OptionalClaim(const OptionalClaim&) = delete;
  OptionalClaim& operator=(const OptionalClaim&) = delete;
  ~OptionalClaim() { release(); }

  /// False if they do not fit.
  bool add(int64_t bytes) {
    if (!context_.optional_memory(bytes)) return false;
    bytes_ += bytes;
    return true;
  }
  void release() { context_.release_memory(std::exchange(bytes_, 0)); }

 private:
  Context& context_;
  int64_t bytes_ = 0;
};

}  // namespace nearkit::detail
