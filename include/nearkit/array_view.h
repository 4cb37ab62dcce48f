// A borrowed view of an array with any number of axes.
#pragma once

#include <cstdint>
#include <ranges>
#include <utility>
#include <vector>

#include "nearkit/matrix.h"

namespace nearkit {

/// Values in the caller's memory, which must outlive the call. Any strides and any alignment will do.
class ArrayView {
 public:
  ArrayView() = default;
  ArrayView& operator=(detail::TemporaryValues) = delete;

  /// Values without gaps, the last axis varying fastest.
  template <Element T>
  ArrayView(const T* data, std::vector<int64_t> shape) : ArrayView(data, element_type_of<T>(), std::move(shape)) {}

  /// For a type known only at run time. Strides count bytes, and none means that there are no gaps.
  ArrayView(const void* data, ElementType type, std::vector<int64_t> shape, std::vector<int64_t> strides_bytes = {})
      : data_(data), type_(type), shape_(std::move(shape)), strides_(std::move(strides_bytes)) {
    if (!strides_.empty()) return;
    strides_.resize(shape_.size());
    auto stride = static_cast<uint64_t>(element_size(type));
    for (size_t axis = shape_.size(); axis-- > 0; stride *= static_cast<uint64_t>(shape_[axis])) {
      strides_[axis] = static_cast<int64_t>(stride);
    }
  }

  /// Two axes.
  ArrayView(const MatrixView& view)
      : ArrayView(view.data(), view.type(), {view.rows(), view.cols()},
                  {view.row_stride_bytes(), view.col_stride_bytes()}) {}

  template <Element T>
  ArrayView(const Matrix<T>& matrix) : ArrayView(MatrixView(matrix)) {}

  /// One axis: a std::vector, std::array or std::span.
  template <std::ranges::contiguous_range Range>
    requires Element<std::ranges::range_value_t<Range>>
  ArrayView(const Range& values) : ArrayView(std::data(values), {std::ssize(values)}) {}

  [[nodiscard]] const void* data() const { return data_; }
  [[nodiscard]] ElementType type() const { return type_; }
  [[nodiscard]] const std::vector<int64_t>& shape() const { return shape_; }
  [[nodiscard]] const std::vector<int64_t>& strides_bytes() const { return strides_; }

 private:
  const void* data_ = nullptr;
  ElementType type_ = ElementType::float64;
  std::vector<int64_t> shape_, strides_;
};

}  // namespace nearkit
