#include "data/parts/stream.h"

#include "data/checks.h"
#include "data/parts/read_ahead.h"
#include "runtime/host/resources.h"

namespace nearkit::detail {
namespace {

constexpr int64_t kLeastChunkBytes = 512 << 10;

/// What a job in memory cannot do without, generously: for each row, for each value of a center, and besides.
constexpr int64_t kRowBytes = 32, kCenterBytes = 160, kOtherBytes = 64 << 20;

}  // namespace

MatrixView outline_of(const RowSource& source) {
  const DefaultFloatModes modes;
  const int64_t size = element_size(source.type());
  // A width that would overflow here is refused by check_outline.
  const int64_t stride = std::clamp<int64_t>(source.cols(), 0, INT32_MAX) * size;
  return {nullptr, source.type(), source.rows(), source.cols(), stride, size};
}

void check_outline(std::string_view name, const MatrixView& outline) {
  check_shape(name, {&outline, outline.type(), outline.rows(), outline.cols(), 0, 0});
}

int64_t choose_chunk_rows(const Context& context, int64_t rows, int64_t row_bytes, int64_t wanted,
                          int64_t other_bytes) {
  if (context.memory_limit() > 0) wanted = std::min(wanted, context.memory_limit() - other_bytes);
  return std::max<int64_t>(std::min(std::max(wanted, kLeastChunkBytes) / row_bytes, rows), 1);
}

std::optional<int64_t> limit_for_streaming(const RowSource& all, int64_t centers, const Execution& execution,
                                           const Ranks& ranks) {
  const int64_t rows = ceil_div(all.rows(), ranks.size()), available = available_memory(ranks.on_machine());
  const double bytes = static_cast<double>(rows * (all.cols() * element_size(all.type()) + kRowBytes) + kOtherBytes) +
                       static_cast<double>(centers * kCenterBytes) * static_cast<double>(all.cols());
  const bool limited = execution.memory > 0 && execution.memory <= available;
  // A GPU takes the rows from a mapped file in chunks by itself, and checks them there.
  const bool binds = limited && (ranks.size() > 1 || !names_a_gpu(execution.target));
  if (bytes <= static_cast<double>(binds ? execution.memory : available)) return std::nullopt;
  // The rest is left to the allocator and the system's cache of the file.
  return limited ? execution.memory : available / 4 * 3;
}

void counting_rows_from(int64_t first, const std::function<void()>& check) {
  try {
    check();
  } catch (const InvalidInput& error) {
    Fault fault = Fault::of(error);
    if (!fault.place.row || fault.cause.empty()) throw;
    *fault.place.row += first;
    fault.raise(fault.place.words() + fault.cause);
  }
}

Stream::Stream(RowSource& source, int64_t chunk_rows)
    : source_(source), outline_(outline_of(source)), chunk_rows_(chunk_rows) {}

void Stream::fill(Buffer& buffer, int64_t begin, int64_t end) {
  if (buffer.begin <= begin && end <= buffer.end) return;
  buffer.begin = buffer.end = begin;
  const DefaultFloatModes modes;
  source_.read(begin, end - begin, buffer.bytes.reserve(chunk_rows_ * outline_.row_stride_bytes()));
  buffer.end = end;
}

void Stream::for_each(int64_t begin, int64_t end, const Visitor& visit) {
  const auto stop_of = [&](int64_t from) { return std::min(from + chunk_rows_, end); };
  if (begin < end) fill(buffers_[0], begin, stop_of(begin));
  ReadAhead ahead;
  for (size_t turn = 0; begin < end; begin += chunk_rows_, turn ^= 1) {
    const int64_t stop = stop_of(begin);
    if (stop < end) ahead.start([&, turn, stop] { fill(buffers_[turn ^ 1], stop, stop_of(stop)); });
    const Buffer& buffer = buffers_[turn];
    const std::byte* first = &buffer.bytes[(begin - buffer.begin) * outline_.row_stride_bytes()];
    visit(dense_view(first, outline_.type(), stop - begin, outline_.cols()), begin);
    ahead.finish();
  }
}

}  // namespace nearkit::detail
