// From any element type and layout to dense rows of a type that the kernels compute in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "data/lists.h"
#include "nearkit/matrix.h"

namespace nearkit::detail {

constexpr bool is_integer(ElementType type) { return type <= ElementType::uint64; }

/// The narrowest of uint8, float32 and float64 that holds the type's values.
ElementType compute_type(ElementType type);

/// Copies the rows begin + picks[i] to `out`, converted to `type`: a compute type that holds them, or int64.
void convert_rows(const MatrixView& view, int64_t begin, Indices picks, ElementType type, void* out);

/// The same for `count` consecutive rows.
void convert_rows(const MatrixView& view, int64_t begin, int64_t count, ElementType type, void* out);

/// One element of a view whose type is T, at any alignment.
template <class T>
T element_at(const MatrixView& view, int64_t row, int64_t col) {
  T value;
  const auto* bytes = static_cast<const std::byte*>(view.data());
  std::memcpy(&value, bytes + row * view.row_stride_bytes() + col * view.col_stride_bytes(), sizeof value);
  return value;
}

/// Writes the rows in their own type, one after another without gaps.
void copy_without_gaps(const MatrixView& view, std::byte* out);

}  // namespace nearkit::detail
