// The Halide buffers of one kernel call on a device.
#pragma once

#include <vector>

#include "runtime/call_state.h"
#include "runtime/device/array.h"

namespace nearkit::detail {

/// Has the queue to itself for as long as it lives.
class DeviceBuffers {
 public:
  explicit DeviceBuffers(CallState& state) : queue_(*state.queue()), lock_(queue_.enter()) { state.buffers_ = this; }
  DeviceBuffers(const DeviceBuffers&) = delete;
  DeviceBuffers& operator=(const DeviceBuffers&) = delete;
  ~DeviceBuffers();

  /// Points the buffer, which must outlive this, at the array. Throws unless that lies on the queue's device.
  void bind(const Array& array, halide_buffer_t& buffer);

  /// For a kernel's own temporaries. Both return Halide's status.
  static int allocate_temporary(CallState& state, halide_buffer_t& buffer) noexcept;
  static int release_temporary(CallState& state, halide_buffer_t& buffer) noexcept;

 private:
  struct Binding {
    halide_buffer_t* buffer;
    Handle memory;
    DeviceArray temporary{};
  };

  Queue& queue_;
  std::unique_lock<std::recursive_mutex> lock_;
  std::vector<Binding> bindings_;
};

}  // namespace nearkit::detail
