// NumPy arrays as the library's views, and the library's results as NumPy arrays. Neither way copies.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <bit>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "nearkit/error.h"
#include "nearkit/matrix.h"

namespace nearkit::python {

namespace nb = nanobind;

/// Holds on to an array that as_array() in _arrays.py returned. This uses the buffer protocol, because DLPack cannot
/// express a stride that is no multiple of the element's size.
class Borrowed {
 public:
  Borrowed(std::string name, nb::handle array) : name_(std::move(name)) {
    if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_RECORDS_RO) != 0) throw nb::python_error();
  }
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;
  ~Borrowed() { PyBuffer_Release(&buffer_); }

  [[nodiscard]] void* data() const { return buffer_.buf; }
  [[nodiscard]] std::vector<int64_t> shape() const { return {buffer_.shape, buffer_.shape + buffer_.ndim}; }
  [[nodiscard]] std::vector<int64_t> strides() const { return {buffer_.strides, buffer_.strides + buffer_.ndim}; }

  [[nodiscard]] ElementType type() const {
    using enum ElementType;
    const std::string_view format = buffer_.format;
    if (format.find(":bfloat16:") != std::string_view::npos) return bfloat16;
    const auto among = [&](std::string_view codes) { return codes.find(format.back()) != std::string_view::npos; };
    const int width = std::countr_zero(static_cast<size_t>(buffer_.itemsize));
    if (among("efd")) return width == 1 ? float16 : width == 2 ? float32 : float64;
    if (among("bhilqBHILQ?")) return static_cast<ElementType>(static_cast<int>(among("bhilq") ? int8 : uint8) + width);
    throw nb::type_error((name_ + ": the elements are not real numbers").c_str());
  }

  [[nodiscard]] MatrixView matrix() const {
    require_axes(2, "2 axes, rows and columns");
    return {data(), type(), buffer_.shape[0], buffer_.shape[1], buffer_.strides[0], buffer_.strides[1]};
  }

  /// The matrix at one place of the first axis.
  [[nodiscard]] MatrixView layer(int64_t i) const {
    require_axes(3, "3 axes");
    const void* first = static_cast<const std::byte*>(data()) + i * buffer_.strides[0];
    return {first, type(), buffer_.shape[1], buffer_.shape[2], buffer_.strides[1], buffer_.strides[2]};
  }

  [[nodiscard]] VectorView any_vector() const {
    require_axes(1, "1 axis");
    return {data(), type(), buffer_.shape[0], buffer_.strides[0]};
  }

  /// The library takes an empty vector for one that was not given, so that is refused here.
  [[nodiscard]] VectorView vector() const {
    const VectorView values = any_vector();
    if (values.size() == 0) throw InvalidInput(name_ + ": there are no values");
    return values;
  }

  /// For arrays that the package made itself. The elements must be T, aligned and without gaps.
  template <class T>
  [[nodiscard]] std::span<T> span() const {
    if (type() != element_type_of<T>() || PyBuffer_IsContiguous(&buffer_, 'C') == 0) {
      throw nb::type_error((name_ + ": the array has gaps or the wrong type").c_str());
    }
    return {static_cast<T*>(data()), static_cast<size_t>(buffer_.len / buffer_.itemsize)};
  }

  /// Calls use(span<T>()), where T is whichever of the two the elements are.
  template <class First, class Second>
  void visit(const auto& use) const {
    type() == element_type_of<First>() ? use(span<First>()) : use(span<Second>());
  }

  /// A copy of the elements, for the parts of a model.
  template <class T>
  [[nodiscard]] std::vector<T> values() const {
    const std::span<T> all = span<T>();
    return {all.begin(), all.end()};
  }

 private:
  void require_axes(int axes, const char* wanted) const {
    if (buffer_.ndim == axes) return;
    throw InvalidInput(name_ + ": the array must have " + wanted + ", but has " + std::to_string(buffer_.ndim));
  }

  std::string name_;
  Py_buffer buffer_{};
};

template <class T>
nb::object to_numpy(std::vector<T> values, std::initializer_list<size_t> shape) {
  auto kept = std::make_unique<std::vector<T>>(std::move(values));
  const nb::capsule owner(kept.get(), [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  return nb::ndarray<nb::numpy, T>(kept.release()->data(), shape, owner).cast();
}

template <class T>
nb::object to_numpy(std::vector<T> values) {
  const size_t size = values.size();
  return to_numpy(std::move(values), {size});
}

template <class T>
nb::object to_numpy(Matrix<T> matrix) {
  return to_numpy(std::move(matrix.values), {static_cast<size_t>(matrix.rows), static_cast<size_t>(matrix.cols)});
}

/// A tuple of a result's fields. Vectors and matrices are moved into arrays.
nb::object take_fields(auto&... fields) {
  const auto take = []<class Field>(Field& field) {
    if constexpr (std::is_arithmetic_v<Field>) {
      return field;
    } else {
      return to_numpy(std::move(field));
    }
  };
  return nb::make_tuple(take(fields)...);
}

constexpr nb::dlpack::dtype kBfloat16{static_cast<uint8_t>(nb::dlpack::dtype_code::Bfloat), 16, 1};

/// A NumPy array at a DLPack tensor's address, which keeps the tensor.
template <class... ReadOnly>
nb::object as_numpy(const nb::ndarray<ReadOnly...>& tensor, nb::dlpack::dtype type) {
  using Tensor = nb::ndarray<ReadOnly...>;
  const std::vector<size_t> shape(tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim());
  auto kept = std::make_unique<Tensor>(tensor);
  const nb::capsule owner(kept.get(), [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  return nb::ndarray<nb::numpy, ReadOnly...>(kept.release()->data(), shape.size(), shape.data(), owner,
                                             tensor.stride_ptr(), type)
      .cast();
}

/// The bits of a DLPack tensor of bfloat16 on the host, which NumPy cannot import itself. None for any other object.
inline nb::object bfloat16_bits(nb::handle object) {
  nb::ndarray<nb::ro> tensor;
  if (!nb::try_cast(object, tensor, false) || tensor.dtype() != kBfloat16) return nb::none();
  return as_numpy(tensor, nb::dtype<uint16_t>());
}

/// The base of the class in _cuda.py. Its layout is as in cuda.h.
struct CudaArray {
  nb::object layout;
  int device;
};

}  // namespace nearkit::python
