#include "runtime/device_buffers.h"

#include <cstring>

#include "nearkit/error.h"
#include "runtime/halide.h"

namespace nearkit::detail {
namespace {

/// Writes only the array's own elements, as the gaps between its rows may be another array's.
void download(const DeviceArray& copy, const Array& array) {
  auto* out = static_cast<std::byte*>(const_cast<void*>(array.data));
  const auto extent = [&](int d) { return d < array.rank ? array.dims[d].extent : 1; };
  if (extent(0) * extent(1) * extent(2) == copy.size()) return copy.download(out, copy.size());

  const int64_t size = element_size(array.type);
  std::vector<std::byte> span(copy.size() * size);
  copy.download(span.data(), copy.size());
  for (int64_t plane = 0; plane < extent(2); ++plane) {
    for (int64_t row = 0; row < extent(1); ++row) {
      const int64_t at = (plane * array.dims[2].stride + row * array.dims[1].stride) * size;
      std::memcpy(out + at, &span[at], extent(0) * size);
    }
  }
}

}  // namespace

DeviceBuffers::~DeviceBuffers() {
  for (const Binding& binding : bindings_) state_.device()->detach(&state_, *binding.buffer);
}

void DeviceBuffers::bind(const Array& array, halide_buffer_t& buffer) {
  Device& device = *state_.device();
  if (array.device != nullptr && array.device != &device) throw Error("a kernel was given another device's array");
  DeviceArray copy;
  if (array.device == nullptr) {
    copy = DeviceArray(device, array.type, span_of(array));
    copy.upload(array.data, copy.size());
  }
  const void* memory = array.device == nullptr ? copy.all().data : array.data;
  bindings_.push_back({&array, &buffer, std::move(copy)});
  // Without a host pointer, a schedule that leaves a stage on the host is an error and not a hidden transfer.
  buffer.host = nullptr;
  state_.check(device.attach(&state_, buffer, const_cast<void*>(memory)), "the device", device.info().name);
}

void DeviceBuffers::copy_back() const {
  for (const Binding& binding : bindings_) {
    if (binding.copy.size() > 0 && binding.buffer->device_dirty()) download(binding.copy, *binding.array);
  }
}

}  // namespace nearkit::detail
