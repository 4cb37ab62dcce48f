// An argument of a kernel whose element type is known only at run time.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "runtime/array.h"
#include "runtime/storage.h"

namespace nearkit::check {

/// A value for each element of a vector or a matrix, from a function that takes as many of the indices as it needs.
struct ByIndex : std::function<double(int64_t, int64_t)> {
  template <class F>
  ByIndex(const F& f)
      : function([f](int64_t i, int64_t j) {
          if constexpr (std::invocable<F, int64_t, int64_t>) {
            return static_cast<double>(f(i, j));
          } else if constexpr (std::invocable<F, int64_t>) {
            return static_cast<double>(f(i));
          } else {
            return static_cast<double>(f());
          }
        }) {}
};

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

  [[nodiscard]] std::byte* address(int64_t i = 0, int64_t j = 0, int64_t k = 0) const {
    return memory_->data() + kGuardBytes +
           (i + j * array_.dims[1].stride + k * array_.dims[2].stride) * element_size(type());
  }

  /// T has the size of an element. For 64-bit integers, which float64 cannot hold.
  template <class T>
  [[nodiscard]] T& at(int64_t i = 0, int64_t j = 0, int64_t k = 0) const {
    return *reinterpret_cast<T*>(address(i, j, k));
  }

  double operator()(int64_t i = 0, int64_t j = 0, int64_t k = 0) const;

  /// Rounds the value to the element type.
  void set(double value, int64_t i = 0, int64_t j = 0, int64_t k = 0) const;

  Tensor fill(const ByIndex& value) const;

  /// All the memory, with the gaps and a guard on either side.
  [[nodiscard]] std::span<std::byte> memory() const {
    return {memory_->data(), static_cast<size_t>(memory_->capacity())};
  }

  /// Whether the gaps and the guards are as they started.
  [[nodiscard]] bool guards_intact() const;

 private:
  static constexpr int64_t kGuardBytes = 256;

  detail::Array array_;
  int64_t gap_;
  std::shared_ptr<detail::Storage<std::byte>> memory_;
};

}  // namespace nearkit::check
