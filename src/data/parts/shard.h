// The rows of a fit that one process holds, in memory, on a device or behind a source, and their place among all the
// ranks' rows.
#pragma once

#include <optional>

#include "data/dataset.h"
#include "data/parts/ranks.h"
#include "data/parts/stream.h"

namespace nearkit::detail {

/// What a caller gave as data.
struct FitInput {
  FitInput(const MatrixView& rows) : view(rows) {}
  /// Tests choose the rows of a chunk. 0 leaves that to the memory limit.
  FitInput(RowSource& rows, int64_t forced_chunk_rows = 0)
      : view(outline_of(rows)), source(&rows), chunk_rows(forced_chunk_rows) {}

  MatrixView view;
  RowSource* source = nullptr;
  int64_t chunk_rows = 0;
};

/// What the ranks agree on before any of them looks at a value.
struct Extent {
  MatrixView own;  // A rank without rows gets the others' width and type.
  int64_t first_row = 0, total_rows = 0;
  bool weighted = false;
};

/// Throws unless there are rows, and all are alike. `options` is a hash of those that must be equal on all ranks.
Extent agree_on_extent(Ranks& ranks, const FitInput& input, const VectorView& weights, uint64_t options);

class Shard {
 public:
  /// Checks rows in memory in the shard's place, and returns their range. It is shown dataset().
  using CheckRows = std::function<Range(const Dataset&)>;

  /// Checks all of the rows, and throws for the first fault. A source needs its `chunk_rows` here.
  Shard(Context& context, Ranks& ranks, const FitInput& input, const Extent& extent, Metric metric,
        const VectorView& weights, const CheckRows& check_rows = {});
  /// All the rows of a fit on one rank, already checked.
  Shard(Context& context, Ranks& alone, const Dataset& dataset)
      : context_(context), ranks_(alone), first_row_(0), dataset_(dataset) {}

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] Ranks& ranks() const { return ranks_; }
  [[nodiscard]] int64_t first_row() const { return first_row_; }

  /// Whether there are rows, and the host can read them through dataset().
  [[nodiscard]] bool in_memory() const { return !stream_ && !on_device_ && dataset_.rows() > 0; }

  /// This rank's rows and weights, with the range, the coordinate_bound and the total_rows of all ranks.
  [[nodiscard]] Dataset& dataset() { return dataset_; }

  /// Shows the rows as datasets that can be read, each with the place of its first row in dataset(). Rows in memory
  /// come all at once.
  using Visitor = std::function<void(const Dataset& chunk, int64_t begin)>;
  void for_each(const Visitor& visit) { for_each(0, dataset_.rows(), visit); }
  void for_each(int64_t begin, int64_t end, const Visitor& visit);

  /// Null unless there are rows behind a source.
  [[nodiscard]] Stream* stream() { return stream_ ? &*stream_ : nullptr; }

  /// For a source. Changes the rows of a chunk.
  void set_chunk_rows(int64_t rows) { stream_->set_chunk_rows(rows); }

  /// One of the points, in float64.
  void fetch(int64_t row, double* out);

 private:
  void check(const VectorView& weights, const CheckRows& check_rows);
  void merge_ranges(bool weighted);

  Context& context_;
  Ranks& ranks_;
  int64_t first_row_;
  std::optional<Stream> stream_;
  Dataset dataset_;
  bool on_device_ = context_.on_device(dataset_.raw.view().data());
  RowScratch scratch_;
};

/// The points as rows in their own right, under l2.
inline Dataset points_of(Dataset dataset) {
  dataset.metric = Metric::l2;
  dataset.raw = dataset.points;
  return dataset;
}

}  // namespace nearkit::detail
