// Runs a job for rows in memory on each chunk of a source.
#pragma once

#include "data/parts/stream.h"

namespace nearkit::detail {

struct ChunkedJob {
  std::string_view stage;
  int64_t kept_bytes = 0;   // The results, and whatever else lasts from chunk to chunk.
  int64_t fixed_bytes = 0;  // What the job needs for any chunk, beside its tiles,
  int64_t row_bytes = 0;    // and for each row of one.
  int64_t chunk_bytes = 0;  // The most that is worth spending on the chunks' rows.
};

class ChunkRunner {
 public:
  /// Throws unless the memory limit has room for all that the job names. The arguments must outlive this.
  ChunkRunner(Context& context, RowSource& source, const ChunkedJob& job);

  /// `work` gets a context of its own. Rows in its messages are made to count from the source's first.
  void run(const std::function<void(Context&, const MatrixView& chunk, int64_t begin)>& work);

 private:
  Context& context_;
  RowSource& source_;
  MatrixView outline_;
  std::string_view stage_;
  int64_t chunk_rows_;
  Allowance allowance_;
};

}  // namespace nearkit::detail
