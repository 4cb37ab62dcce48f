// A source's rows, a chunk at a time. While one chunk is worked on, another thread reads the next.
#pragma once

#include <array>
#include <functional>
#include <string_view>

#include "data/parts/ranks.h"
#include "nearkit/row_source.h"
#include "runtime/context.h"
#include "runtime/storage.h"

namespace nearkit::detail {

/// A chunk's rows, and its pass over them, stay in the last cache at this size.
constexpr int64_t kChunkBytes = 4 << 20;

/// The source's shape and type, as a view without a pointer.
MatrixView outline_of(const RowSource& source);

/// As check_shape.
void check_outline(std::string_view name, const MatrixView& outline);

/// The rows of a chunk, where each costs `row_bytes` in all. They take `wanted` bytes if the limit leaves that
/// beside the `other_bytes` of the job, but never so few that the work on a chunk is mostly setting up.
int64_t choose_chunk_rows(const Context& context, int64_t rows, int64_t row_bytes, int64_t wanted, int64_t other_bytes);

/// Runs a check of some rows from row `first` on, and makes the row of its error count from the start of all.
void counting_rows_from(int64_t first, const std::function<void()>& check);

/// For a caller that could either hold a source's rows in memory or stream them, in a job that keeps `centers` centers.
/// Returns the memory limit to stream them under, or nothing if this rank's share of them can be held.
std::optional<int64_t> limit_for_streaming(const RowSource& all, int64_t centers, const Execution& execution,
                                           const Ranks& ranks);

class Stream {
 public:
  /// Allocates up to two chunks.
  Stream(RowSource& source, int64_t chunk_rows);

  /// Frees the chunks.
  void set_chunk_rows(int64_t rows) {
    chunk_rows_ = rows;
    buffers_ = {};
  }

  /// Shows the rows from `begin` to `end` in order. A view lasts as long as its call.
  using Visitor = std::function<void(const MatrixView& chunk, int64_t begin)>;
  void for_each(int64_t begin, int64_t end, const Visitor& visit);

 private:
  struct Buffer {
    Storage<std::byte> bytes;
    int64_t begin = 0, end = 0;  // The rows that it holds.
  };

  void fill(Buffer& buffer, int64_t begin, int64_t end);

  RowSource& source_;
  MatrixView outline_;
  int64_t chunk_rows_;
  std::array<Buffer, 2> buffers_;
};

}  // namespace nearkit::detail
