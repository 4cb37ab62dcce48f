#include "data/parts/chunk_runner.h"

#include "data/dataset.h"
#include "data/memory.h"
#include "data/rows.h"

namespace nearkit::detail {

ChunkRunner::ChunkRunner(Context& context, RowSource& source, const ChunkedJob& job)
    : context_(context),
      source_(source),
      outline_(outline_of(source)),
      stage_(job.stage),
      allowance_{context.workers()} {
  const int64_t buffered = 2 * outline_.row_stride_bytes();
  const int64_t other =
      job.kept_bytes + job.fixed_bytes + scratch_bytes(context.workers(), outline_.rows(), outline_.cols());
  chunk_rows_ = choose_chunk_rows(context, outline_.rows(), buffered + job.row_bytes, job.chunk_bytes, other);
  context.require_memory(other + chunk_rows_ * (buffered + job.row_bytes));
  if (context.memory_limit() > 0) allowance_.memory = context.memory_limit() - job.kept_bytes - chunk_rows_ * buffered;
}

void ChunkRunner::run(const std::function<void(Context&, const MatrixView&, int64_t)>& work) {
  Stream(source_, chunk_rows_).for_each(0, outline_.rows(), [&](const MatrixView& chunk, int64_t begin) {
    context_.report({stage_, begin, outline_.rows()});
    Context inner(context_, allowance_);
    within_limit(context_.memory_limit(), [&] { counting_rows_from(begin, [&] { work(inner, chunk, begin); }); });
  });
}

}  // namespace nearkit::detail
