// What the driver hands to a kernel: a pointer and a shape, innermost dimension first.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <ranges>

#include "nearkit/matrix.h"

namespace nearkit::detail {

struct DeviceMemory;

struct Array {
  /// Kernels take 32-bit extents and strides, so the driver passes rows a block at a time.
  struct Dimension {
    int64_t extent = 0;
    int64_t stride = 1;  // In elements.
  };

  const void* data = nullptr;
  ElementType type = ElementType::float32;
  int rank = 0;
  std::array<Dimension, 3> dims{};
  DeviceMemory* memory = nullptr;  // Where it lies, unless on the host. Then `data` is null,
  int64_t offset = 0;              // and it begins so many bytes in.

  Array() = default;

  Array(const void* elements, ElementType element_type, std::initializer_list<Dimension> shape)
      : data(elements), type(element_type) {
    for (const Dimension& dimension : shape) dims[rank++] = dimension;
  }

  template <Element T>
  Array(const T* elements, std::initializer_list<Dimension> shape) : Array(elements, element_type_of<T>(), shape) {}

  /// A whole vector or span.
  template <std::ranges::contiguous_range Range>
  Array(const Range& values) : Array(std::data(values), {{std::ssize(values)}}) {}

  template <Element T>
  static Array vector(const T* elements, int64_t size) {
    return {elements, {{size}}};
  }

  /// `rows` runs of `cols` elements each, `stride` elements apart.
  template <Element T>
  static Array matrix(const T* elements, int64_t rows, int64_t cols, int64_t stride) {
    return {elements, {{cols}, {rows, stride}}};
  }

  template <Element T>
  static Array matrix(const T* elements, int64_t rows, int64_t cols) {
    return matrix(elements, rows, cols, cols);
  }

  [[nodiscard]] int64_t cols() const { return dims[0].extent; }
  [[nodiscard]] int64_t rows() const { return dims[1].extent; }

  /// `count` places of one dimension, from `begin` on. OpenCL's kernels take only parts that begin at a multiple of
  /// kDeviceAlignment bytes.
  [[nodiscard]] Array part(int dimension, int64_t begin, int64_t count) const {
    Array some = *this;
    const int64_t bytes = begin * dims[dimension].stride * element_size(type);
    memory != nullptr ? void(some.offset += bytes) : void(some.data = static_cast<const std::byte*>(data) + bytes);
    some.dims[dimension].extent = count;
    return some;
  }

  /// The same start with another shape.
  [[nodiscard]] Array shaped(std::initializer_list<Dimension> shape) const {
    Array other(data, type, shape);
    other.memory = memory;
    other.offset = offset;
    return other;
  }

  /// The elements from the first to the last, with the gaps between.
  [[nodiscard]] int64_t span() const {
    int64_t last = 0;
    for (int d = 0; d < rank; ++d) {
      if (dims[d].extent == 0) return 0;
      last += (dims[d].extent - 1) * dims[d].stride;
    }
    return last + 1;
  }
};

}  // namespace nearkit::detail
