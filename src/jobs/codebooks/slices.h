// The equal slices of the columns that product quantization works on.
#pragma once

#include "nearkit/matrix.h"
#include "runtime/fault.h"

namespace nearkit::detail {

/// A code has at most 16 bits.
constexpr int64_t kMostCodes = 1 << 16;

/// The columns of a slice. Throws unless there is a whole number of them.
inline int64_t slice_width(int64_t cols, int64_t subspaces) {
  if (subspaces < 1 || cols % subspaces != 0) {
    refuse_value("subspaces", subspaces, "but must divide the number of columns, ", cols);
  }
  return cols / subspaces;
}

inline MatrixView slice_of(const MatrixView& rows, int64_t slice, int64_t width) {
  const void* first = static_cast<const std::byte*>(rows.data()) + slice * width * rows.col_stride_bytes();
  return {first, rows.type(), rows.rows(), width, rows.row_stride_bytes(), rows.col_stride_bytes()};
}

}  // namespace nearkit::detail
