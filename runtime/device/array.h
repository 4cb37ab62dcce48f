// Elements in a device's memory. They cross the bus only through upload and download.
#pragma once

#include <memory>

#include "runtime/device/queue.h"

namespace nearkit::detail {

class DeviceArray {
 public:
  DeviceArray() = default;
  /// The elements are uninitialised. The queue must outlive this, unless keep() is called.
  DeviceArray(Queue& queue, ElementType type, int64_t size);

  /// A copy of a vector or a span.
  template <std::ranges::contiguous_range Range>
  DeviceArray(Queue& queue, const Range& values)
      : DeviceArray(queue, element_type_of<std::ranges::range_value_t<Range>>(), std::ssize(values)) {
    upload(std::data(values), size_);
  }

  /// Waits for the queue, and from then on outlives it. Any queue of the device can take its views.
  void keep();

  [[nodiscard]] int64_t size() const { return size_; }
  [[nodiscard]] ElementType type() const { return type_; }

  /// What a kernel or a queue takes, from element `at` on. OpenCL starts a kernel's array only at a multiple of
  /// kDeviceAlignment bytes.
  [[nodiscard]] Array view(std::initializer_list<Array::Dimension> shape, int64_t at = 0) const;
  [[nodiscard]] Array part(int64_t at, int64_t count) const { return view({{count}}, at); }
  [[nodiscard]] Array first(int64_t count) const { return part(0, count); }
  [[nodiscard]] Array all() const { return first(size_); }
  [[nodiscard]] Array matrix(int64_t rows, int64_t cols) const { return view({{cols}, {rows, cols}}); }
  /// The same bytes as elements of another type.
  [[nodiscard]] Array view_as(ElementType type, std::initializer_list<Array::Dimension> shape, int64_t at = 0) const;

  /// Copies the `count` elements from `at` on, through the array's own queue.
  void upload(const void* from, int64_t count, int64_t at = 0) const { queue().upload(part(at, count), from); }
  void download(void* to, int64_t count, int64_t at = 0) const { queue().download(part(at, count), to); }

  template <Element T>
  [[nodiscard]] std::vector<T> download(int64_t count, int64_t at = 0) const {
    std::vector<T> values(count);
    download(values.data(), count, at);
    return values;
  }

 private:
  struct Release {
    void operator()(DeviceMemory* memory) const;
  };

  [[nodiscard]] Queue& queue() const;

  ElementType type_ = ElementType::uint8;
  int64_t size_ = 0;
  std::unique_ptr<DeviceMemory, Release> memory_;
};

constexpr int64_t kDeviceAlignment = 512;

}  // namespace nearkit::detail
