// Uninitialised, aligned memory for the kernels' arrays.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "runtime/recycler.h"

namespace nearkit::detail {

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

/// One value of each type, for the formulas that count memory.
template <class... T>
constexpr int64_t kBytes = (sizeof(T) + ...);

/// Memory on a cache line's boundary. Large blocks ask for huge pages.
void* allocate_bytes(size_t bytes);

struct FreeBytes {
  size_t bytes = 0;
  Recycler* recycler = nullptr;  // Where they came from, unless from allocate_bytes.
  void operator()(void* memory) const;
};

template <class T>
class Storage {
 public:
  Storage() = default;
  explicit Storage(int64_t size) { reserve(size); }
  Storage(int64_t size, T value) : Storage(size) { std::fill_n(data(), size, value); }

  /// Room for at least `size` elements. Growing discards the contents.
  T* reserve(int64_t size) {
    if (size > capacity()) {
      const size_t bytes = static_cast<size_t>(size) * sizeof(T);
      memory_.reset();
      Recycler* recycler = memory_.get_deleter().recycler;
      memory_ = {recycler != nullptr ? recycler->take(bytes) : allocate_bytes(bytes), FreeBytes{bytes, recycler}};
    }
    return data();
  }

  /// The same, but new memory is filled with `value`.
  T* reserve(int64_t size, T value) {
    if (size > capacity()) std::fill_n(reserve(size), size, value);
    return data();
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] int64_t capacity() const {
    return memory_ ? static_cast<int64_t>(memory_.get_deleter().bytes / sizeof(T)) : 0;
  }
  T& operator[](int64_t i) const { return data()[i]; }

 private:
  std::unique_ptr<void, FreeBytes> memory_{nullptr, FreeBytes{0, Recycler::current()}};
};

}  // namespace nearkit::detail
