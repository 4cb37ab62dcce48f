// Elements in a device's memory. They cross the bus only through upload and download.
#pragma once

#include <memory>

#include "runtime/array.h"
#include "runtime/device.h"

namespace nearkit::detail {

class DeviceArray {
 public:
  DeviceArray() = default;
  /// The elements are uninitialised.
  DeviceArray(Device& device, ElementType type, int64_t size);

  /// A copy of a vector or a span.
  template <std::ranges::contiguous_range Range>
  DeviceArray(Device& device, const Range& values)
      : DeviceArray(device, element_type_of<std::ranges::range_value_t<Range>>(), std::ssize(values)) {
    upload(std::data(values), size_);
  }

  [[nodiscard]] int64_t size() const { return size_; }
  [[nodiscard]] ElementType type() const { return type_; }

  /// What a kernel takes. A view always starts at the first element, since OpenCL allows few other places.
  [[nodiscard]] Array view(std::initializer_list<Array::Dimension> shape) const;
  [[nodiscard]] Array first(int64_t count) const { return view({{count}}); }
  [[nodiscard]] Array all() const { return first(size_); }
  [[nodiscard]] Array matrix(int64_t rows, int64_t cols) const { return view({{cols}, {rows, cols}}); }

  /// Copies the `count` elements from `at` on.
  void upload(const void* from, int64_t count, int64_t at = 0) const;
  void download(void* to, int64_t count, int64_t at = 0) const;
  /// Copies the `count` elements from `at` on to the start of another array on the same device, of any type.
  void copy(const DeviceArray& to, int64_t count, int64_t at = 0) const;

  template <Element T>
  [[nodiscard]] std::vector<T> download(int64_t count) const {
    std::vector<T> values(count);
    download(values.data(), count);
    return values;
  }

 private:
  struct Release {
    Device* device;
    int64_t bytes;
    void operator()(Device::Memory memory) const { device->release({memory, bytes}); }
  };

  void check_room(int64_t count) const;

  ElementType type_ = ElementType::uint8;
  int64_t size_ = 0;
  std::unique_ptr<void, Release> memory_;
};

/// The elements from an array's first to its last, with the gaps between.
int64_t span_of(const Array& array);

}  // namespace nearkit::detail
