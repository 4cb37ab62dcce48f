#include "cli/files/large_input.h"

#include "data/memory.h"
#include "data/parts/stream.h"
#include "data/rows.h"
#include "runtime/host/resources.h"

namespace nearkit::cli {

LargeInput::LargeInput(Files& files, const std::string& role, const io::Names& like, int64_t centers,
                       const detail::Ranks& ranks, bool hold)
    : rank_(ranks.rank()), ranks_(ranks.size()) {
  const Execution execution = files.execution();
  std::optional<int64_t> limit;
  file_ = files.open_rows(role, [&](const RowSource& all) {
    if (hold || files.skips_rows()) return false;
    limit = detail::limit_for_streaming(all, centers, execution, ranks);
    // Shards cannot be mapped as one array, so to hold them would take a copy.
    if (!limit && dynamic_cast<const io::FileRows&>(all).is_folder()) limit = execution.memory;
    return limit || ranks.size() > 1;
  });
  streamed_ = limit.has_value();
  if (limit && *limit != execution.memory) files.limit_memory(*limit);
  if (file_ == nullptr) {
    replace(files.read_data(role, like));
    // Without a limit, a job spends up to about this much on speed, whether the system has it or not.
    const int64_t spent = rows_ * (cols_ * element_size(whole_.type()) / 2 + detail::kAllowedRowBytes) + (64 << 20);
    const int64_t available = detail::available_memory(ranks.on_machine());
    if (execution.memory == 0 && available < spent) files.limit_memory(available);
    return;
  }
  take_share(file_->rows(), file_->cols());
  file_->pick_rows(first_, count_);
  if (streamed_) return;
  own_ = read(count_, share_);
  files.count_memory(share_.capacity());
}

void LargeInput::replace(const MatrixView& whole) {
  whole_ = whole;
  take_share(whole.rows(), whole.cols());
  own_ = detail::row_range(whole, first_, count_);
}

void LargeInput::take_share(int64_t rows, int64_t cols) {
  rows_ = rows;
  cols_ = cols;
  const int64_t each = rows / ranks_, longer = rows % ranks_;
  first_ = each * rank_ + std::min<int64_t>(rank_, longer);
  count_ = each + (rank_ < longer ? 1 : 0);
}

MatrixView LargeInput::read(int64_t count, detail::Storage<std::byte>& room) {
  file_->read(0, count, room.reserve(count * cols_ * element_size(file_->type())));
  return io::dense_view(room.data(), file_->type(), count, cols_);
}

MatrixView LargeInput::row(int64_t index, int64_t count) {
  if (file_ == nullptr) return detail::row_range(whole_, index, count);
  file_->pick_rows(index, count);
  const MatrixView some = read(count, row_);
  file_->pick_rows(first_, count_);
  return some;
}

std::string LargeInput::describe() const {
  return detail::text(rows_, " x ", cols_, streamed_ ? ", streamed" : "",
                      ranks_ > 1 ? detail::text(", on ", ranks_, " ranks") : "");
}

}  // namespace nearkit::cli
