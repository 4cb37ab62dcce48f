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

inline VectorView first_column(const MatrixView& view) {
  return {view.data(), view.type(), view.rows(), view.row_stride_bytes()};
}

inline Matrix<double> in_float64(const MatrixView& view) {
  Matrix<double> copy{view.rows(), view.cols(), std::vector<double>(view.rows() * view.cols())};
  convert_rows(view, 0, view.rows(), ElementType::float64, copy.values.data());
  return copy;
}

/// Calls visit(row, column, the value in float64), row after row.
void for_each_value(const MatrixView& view, const auto& visit) {
  std::vector<double> values(view.cols());
  for (int64_t row = 0; row < view.rows(); ++row) {
    convert_rows(view, row, 1, ElementType::float64, values.data());
    for (int64_t col = 0; col < view.cols(); ++col) visit(row, col, values[col]);
  }
}

}  // namespace nearkit::detail
