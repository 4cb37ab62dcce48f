#include "runtime/device/buffers.h"

#include <algorithm>

#include "runtime/halide.h"

namespace nearkit::detail {

DeviceBuffers::~DeviceBuffers() {
  for (const Binding& binding : bindings_) queue_.device().detach(*binding.buffer, binding.memory);
}

void DeviceBuffers::bind(const Array& array, halide_buffer_t& buffer) {
  queue_.use(array);
  bindings_.reserve(bindings_.size() + 1);
  queue_.device().attach(buffer, array.memory->handle, array.offset);
  bindings_.push_back({&buffer, array.memory->handle});
}

int DeviceBuffers::allocate_temporary(CallState& state, halide_buffer_t& buffer) noexcept {
  if (buffer.device != 0) return 0;
  try {
    DeviceArray array(*state.queue(), ElementType::uint8, static_cast<int64_t>(buffer.size_in_bytes()));
    state.buffers_->bind(array.all(), buffer);
    state.buffers_->bindings_.back().temporary = std::move(array);
    return 0;
  } catch (...) {
    state.refusal_ = std::current_exception();
    return halide_error_code_device_malloc_failed;
  }
}

int DeviceBuffers::release_temporary(CallState& state, halide_buffer_t& buffer) noexcept {
  std::vector<Binding>& bindings = state.buffers_->bindings_;
  const auto binding = std::ranges::find(bindings, &buffer, &Binding::buffer);
  if (binding == bindings.end()) return 0;
  buffer.set_device_dirty(false);
  state.queue()->device().detach(buffer, binding->memory);
  bindings.erase(binding);
  return 0;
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
