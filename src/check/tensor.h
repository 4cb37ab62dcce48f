// An argument of a kernel whose element type is known only at run time.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "runtime/array.h"
#include "runtime/storage.h"
#include "runtime/with_type.h"

namespace nearkit::check {

/// Calls a function that takes as many of an element's indices as it needs.
auto at_index(const auto& f, int64_t i, int64_t j, int64_t k) {
  if constexpr (requires { f(i, j, k); }) {
    return f(i, j, k);
  } else if constexpr (requires { f(i, j); }) {
    return f(i, j);
  } else if constexpr (requires { f(i); }) {
    return f(i);
  } else {
    return f();
  }
}

/// Indices go innermost first, as in the generators. Copies share their elements. Every byte starts as 0xff, which
/// is NaN in a float, so that it shows when a kernel skips an element or reads outside its array.
class Tensor {
 public:
  /// `gap` unused elements follow each run of the innermost dimension.
  Tensor(ElementType type, std::initializer_list<int64_t> extents, int64_t gap = 0);

  operator detail::Array() const { return array_; }

  [[nodiscard]] ElementType type() const { return array_.type; }
  [[nodiscard]] int64_t extent(int dimension) const {
    return dimension < array_.rank ? array_.dims[dimension].extent : 1;
  }
  [[nodiscard]] int64_t bytes() const { return extent(0) * extent(1) * extent(2) * element_size(type()); }

  /// The same elements as another matrix, from element `first` on.
  [[nodiscard]] Tensor view(int64_t first, detail::Array::Dimension inner, detail::Array::Dimension outer) const;
  [[nodiscard]] Tensor transposed() const { return view(0, array_.dims[1], array_.dims[0]); }

  [[nodiscard]] std::byte* address(int64_t i = 0, int64_t j = 0, int64_t k = 0) const {
    const auto& dims = array_.dims;
    return first_ + (i * dims[0].stride + j * dims[1].stride + k * dims[2].stride) * element_size(type());
  }

  /// T has the size of an element. For 64-bit integers, which float64 cannot hold.
  template <class T>
  [[nodiscard]] T& at(int64_t i = 0, int64_t j = 0, int64_t k = 0) const {
    return *reinterpret_cast<T*>(address(i, j, k));
  }

  double operator()(int64_t i = 0, int64_t j = 0, int64_t k = 0) const;
  /// Zeros lie beyond a matrix's ends.
  [[nodiscard]] double padded(int64_t i, int64_t j = 0) const {
    return i < extent(0) && j < extent(1) ? (*this)(i, j) : 0;
  }

  /// Rounds the value to the element type.
  void set(auto value, int64_t i = 0, int64_t j = 0, int64_t k = 0) const {
    detail::with_type(type(), [&]<class T>(T) { at<T>(i, j, k) = static_cast<T>(value); });
  }

  /// Visits the elements' indices, the innermost fastest.
  void for_each(const std::function<void(int64_t, int64_t, int64_t)>& visit) const;

  Tensor fill(const auto& value) const {
    for_each([&](int64_t i, int64_t j, int64_t k) { set(at_index(value, i, j, k), i, j, k); });
    return *this;
  }

  /// All the memory, with the gaps and a guard on either side.
  [[nodiscard]] std::span<std::byte> memory() const {
    return {memory_->data(), static_cast<size_t>(memory_->capacity())};
  }

  /// Whether the gaps and the guards are as they started.
  [[nodiscard]] bool guards_intact() const;

 private:
  static constexpr int64_t kGuardBytes = 256;

  detail::Array array_;
  std::byte* first_;
  int64_t gap_;
  std::shared_ptr<detail::Storage<std::byte>> memory_;
};

}  // namespace nearkit::check
