// Borrowed views of the caller's arrays, and the matrix that results own.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string>
#include <type_traits>
#include <vector>

#include "nearkit/error.h"

namespace nearkit {

enum class ElementType {
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64
};

/// The bits of an IEEE 754 half-precision number.
struct Float16 {
  uint16_t bits;
};

/// The upper 16 bits of a float.
struct BFloat16 {
  uint16_t bits;
};

/// The bytes in one element.
constexpr int64_t element_size(ElementType type) {
  using enum ElementType;
  if (type == int8 || type == uint8) return 1;
  if (type == int32 || type == uint32 || type == float32) return 4;
  if (type == int64 || type == uint64 || type == float64) return 8;
  return 2;
}

template <class T>
concept Element = (std::is_integral_v<T> && sizeof(T) <= 8) || std::is_same_v<T, float> || std::is_same_v<T, double> ||
                  std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <Element T>
constexpr ElementType element_type_of() {
  if constexpr (std::is_integral_v<T>) {
    const auto first = std::is_signed_v<T> ? ElementType::int8 : ElementType::uint8;
    return static_cast<ElementType>(static_cast<int>(first) + std::countr_zero(sizeof(T)));
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? ElementType::float32 : ElementType::float64;
  } else {
    return std::is_same_v<T, Float16> ? ElementType::float16 : ElementType::bfloat16;
  }
}

template <Element T>
struct Matrix;

namespace detail {
/// A view that is assigned one of these would outlive its values, so that does not compile. Give them a name first.
struct TemporaryValues {
  template <std::ranges::contiguous_range Range>
    requires(!std::ranges::borrowed_range<Range>)
  TemporaryValues(Range&&);  // NOLINT(bugprone-forwarding-reference-overload): the constraint rules out copies.
  template <Element T>
  TemporaryValues(const Matrix<T>&&);
};
}  // namespace detail

/// Rows and columns in the caller's memory, which must outlive the call. Any strides and any alignment will do.
class MatrixView {
 public:
  MatrixView() = default;
  MatrixView& operator=(detail::TemporaryValues) = delete;

  /// Rows that follow each other without gaps.
  template <Element T>
  MatrixView(const T* data, int64_t rows, int64_t cols) : MatrixView(data, rows, cols, cols, 1) {}

  /// Strides count elements.
  template <Element T>
  MatrixView(const T* data, int64_t rows, int64_t cols, int64_t row_stride, int64_t col_stride = 1)
      : MatrixView(data, element_type_of<T>(), rows, cols,
                   static_cast<int64_t>(sizeof(T) * static_cast<uint64_t>(row_stride)),
                   static_cast<int64_t>(sizeof(T) * static_cast<uint64_t>(col_stride))) {}

  /// For a type known only at run time. Strides count bytes.
  MatrixView(const void* data, ElementType type, int64_t rows, int64_t cols, int64_t row_stride_bytes,
             int64_t col_stride_bytes)
      : data_(data),
        type_(type),
        rows_(rows),
        cols_(cols),
        row_stride_(row_stride_bytes),
        col_stride_(col_stride_bytes) {}

  [[nodiscard]] const void* data() const { return data_; }
  [[nodiscard]] ElementType type() const { return type_; }
  [[nodiscard]] int64_t rows() const { return rows_; }
  [[nodiscard]] int64_t cols() const { return cols_; }
  [[nodiscard]] int64_t row_stride_bytes() const { return row_stride_; }
  [[nodiscard]] int64_t col_stride_bytes() const { return col_stride_; }

 private:
  const void* data_ = nullptr;
  ElementType type_ = ElementType::float64;
  int64_t rows_ = 0;
  int64_t cols_ = 0;
  int64_t row_stride_ = 0;
  int64_t col_stride_ = 0;
};

/// One value for each row, in the caller's memory.
class VectorView {
 public:
  VectorView() = default;
  VectorView& operator=(detail::TemporaryValues) = delete;

  /// The stride counts elements.
  template <Element T>
  VectorView(const T* data, int64_t size, int64_t stride = 1) : column_(data, size, 1, stride) {}

  /// A std::vector, std::array or std::span.
  template <std::ranges::contiguous_range Range>
    requires Element<std::ranges::range_value_t<Range>>
  VectorView(const Range& values) : VectorView(std::data(values), std::ssize(values)) {}

  /// For a type known only at run time. The stride counts bytes.
  VectorView(const void* data, ElementType type, int64_t size, int64_t stride_bytes)
      : column_(data, type, size, 1, stride_bytes, element_size(type)) {}

  [[nodiscard]] int64_t size() const { return column_.rows(); }

  /// The same values as a matrix of one column.
  [[nodiscard]] const MatrixView& column() const { return column_; }

 private:
  MatrixView column_;
};

/// A matrix that owns its values, row after row.
template <Element T>
struct Matrix {
  int64_t rows = 0;
  int64_t cols = 0;
  std::vector<T> values{};

  T& operator()(int64_t row, int64_t col) { return values[static_cast<size_t>(row * cols + col)]; }
  const T& operator()(int64_t row, int64_t col) const { return values[static_cast<size_t>(row * cols + col)]; }
  bool operator==(const Matrix&) const = default;

  /// Throws InvalidInput if there are fewer values than rows * cols.
  operator MatrixView() const {
    if (cols > 0 && rows > std::ssize(values) / cols) {
      throw InvalidInput("a Matrix of " + std::to_string(rows) + " rows and " + std::to_string(cols) +
                         " columns has only " + std::to_string(values.size()) + " values");
    }
    return {values.data(), rows, cols};
  }
};

}  // namespace nearkit
