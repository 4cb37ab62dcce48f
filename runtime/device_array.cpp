#include "runtime/device_array.h"

#include "nearkit/error.h"
#include "runtime/text.h"

namespace nearkit::detail {

DeviceArray::DeviceArray(Device& device, ElementType type, int64_t size) : type_(type), size_(size) {
  const auto [memory, bytes] = device.allocate(size * element_size(type));
  memory_ = {memory, Release{&device, bytes}};
}

/// A device would not notice an overrun.
void DeviceArray::check_room(int64_t count) const {
  if (count > size_ || !memory_) throw Error(text("a device array of ", size_, " elements has no room for ", count));
}

Array DeviceArray::view(std::initializer_list<Array::Dimension> shape) const {
  Array array(memory_.get(), type_, shape);
  array.device = memory_.get_deleter().device;
  check_room(span_of(array));
  return array;
}

void DeviceArray::upload(const void* from, int64_t count, int64_t at) const {
  check_room(at + count);
  memory_.get_deleter().device->upload(memory_.get(), at * element_size(type_), from, count * element_size(type_));
}

void DeviceArray::download(void* to, int64_t count, int64_t at) const {
  check_room(at + count);
  memory_.get_deleter().device->download(memory_.get(), at * element_size(type_), to, count * element_size(type_));
}

void DeviceArray::copy(const DeviceArray& to, int64_t count, int64_t at) const {
  const int64_t size = element_size(type_), to_size = element_size(to.type_);
  check_room(at + count);
  to.check_room((count * size + to_size - 1) / to_size);
  memory_.get_deleter().device->copy(memory_.get(), at * size, to.memory_.get(), count * size);
}

int64_t span_of(const Array& array) {
  int64_t last = 0;
  for (int d = 0; d < array.rank; ++d) {
    if (array.dims[d].extent == 0) return 0;
    last += (array.dims[d].extent - 1) * array.dims[d].stride;
  }
  return last + 1;
}

}  // namespace nearkit::detail
