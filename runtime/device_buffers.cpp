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

int DeviceBuffers::allocate_temporary(CallState& state, halide_buffer_t& buffer) noexcept {
  if (buffer.device != 0) return 0;
  try {
    DeviceArray array(*state.device(), ElementType::uint8, static_cast<int64_t>(buffer.size_in_bytes()));
    void* memory = const_cast<void*>(array.all().data);
    state.buffers_->temporaries_.emplace_back(&buffer, std::move(array));
    return state.device()->attach(&state, buffer, memory);
  } catch (...) {
    state.refusal_ = std::current_exception();
    return halide_error_code_device_malloc_failed;
  }
}

int DeviceBuffers::release_temporary(CallState& state, halide_buffer_t& buffer) noexcept {
  if (buffer.device == 0) return 0;
  std::erase_if(state.buffers_->temporaries_, [&](const auto& one) { return one.first == &buffer; });
  buffer.set_device_dirty(false);
  return state.device()->detach(&state, buffer);
}

}  // namespace nearkit::detail

// These replace weak functions of Halide's runtime, so that temporaries are counted and used again like any array.
extern "C" int halide_device_malloc(void* user_context, halide_buffer_t* buffer, const halide_device_interface_t*) {
  using namespace nearkit::detail;
  return DeviceBuffers::allocate_temporary(*static_cast<CallState*>(user_context), *buffer);
}

extern "C" int halide_device_free(void* user_context, halide_buffer_t* buffer) {
  using namespace nearkit::detail;
  return DeviceBuffers::release_temporary(*static_cast<CallState*>(user_context), *buffer);
}
