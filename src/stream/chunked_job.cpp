#include "stream/chunked_job.h"

#include "data/dataset.h"
#include "data/rows.h"

namespace nearkit::detail {

ChunkRunner::ChunkRunner(Context& context, const Execution& execution, RowSource& source, const ChunkedJob& job)
    : context_(context), source_(source), stage_(job.stage), inner_(context.inner_execution()) {
  const int64_t buffered = 2 * outline_of(source).row_stride_bytes();
  const int64_t other = job.kept_bytes + job.fixed_bytes + scratch_bytes(context, source.rows(), source.cols());
  chunk_rows_ = choose_chunk_rows(context, source.rows(), buffered + job.row_bytes, job.chunk_bytes, other);
  context.require_memory(other + chunk_rows_ * (buffered + job.row_bytes));
  if (execution.memory > 0) inner_.memory = execution.memory - job.kept_bytes - chunk_rows_ * buffered;
  if (!execution.progress) return;
  inner_.progress = [&context](const Progress&) {
    context.poll();
    return true;
  };
}

void ChunkRunner::run(const std::function<void(const MatrixView&, int64_t, const Execution&)>& work) {
  Stream(source_, chunk_rows_).for_each(0, source_.rows(), [&](const MatrixView& chunk, int64_t begin) {
    context_.report({stage_, begin, source_.rows()});
    counting_rows_from(begin, [&] { work(chunk, begin, inner_); });
  });
}

}  // namespace nearkit::detail
