#include "runtime/device/array.h"

#include "nearkit/error.h"
#include "runtime/text.h"

namespace nearkit::detail {

DeviceArray::DeviceArray(Queue& queue, ElementType type, int64_t size)
    : type_(type), size_(size), memory_(new DeviceMemory(queue.allocate(size * element_size(type)))) {}

void DeviceArray::keep() {
  if (!memory_) return;
  queue().wait();
  memory_->queue = nullptr;
}

void DeviceArray::Release::operator()(DeviceMemory* memory) const {
  if (memory->queue != nullptr) {
    memory->queue->release(*memory);
  } else {
    memory->device->release(memory->handle, memory->bytes);
  }
  delete memory;
}

Queue& DeviceArray::queue() const {
  if (!memory_ || memory_->queue == nullptr) throw Error("a device array without a queue was asked for a transfer");
  return *memory_->queue;
}

Array DeviceArray::view(std::initializer_list<Array::Dimension> shape, int64_t at) const {
  return view_as(type_, shape, at);
}

/// A device would not notice an overrun.
Array DeviceArray::view_as(ElementType type, std::initializer_list<Array::Dimension> shape, int64_t at) const {
  Array array(nullptr, type, shape);
  array.memory = memory_.get();
  array.offset = at * element_size(type);
  const int64_t end = array.offset + array.span() * element_size(type), bytes = size_ * element_size(type_);
  if (end > bytes || at < 0 || !memory_) throw Error(text("a device array of ", bytes, " bytes has no room for ", end));
  return array;
}

}  // namespace nearkit::detail
