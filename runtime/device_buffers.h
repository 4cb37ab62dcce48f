// The Halide buffers of one kernel call on a device.
#pragma once

#include <vector>

#include "runtime/call_state.h"
#include "runtime/device_array.h"

namespace nearkit::detail {

/// Has the device to itself for as long as it lives.
class DeviceBuffers {
 public:
  explicit DeviceBuffers(CallState& state) : state_(state), lock_(state.device()->enter()) { state.buffers_ = this; }
  DeviceBuffers(const DeviceBuffers&) = delete;
  DeviceBuffers& operator=(const DeviceBuffers&) = delete;
  ~DeviceBuffers();

  /// Points the buffer at the array on the device. One in host memory is copied there first, even an output, since
  /// a kernel may update it in place. Both arguments must outlive this.
  void bind(const Array& array, halide_buffer_t& buffer);

  /// Copies back the host arrays that the kernel wrote.
  void copy_back() const;

  /// For a kernel's own temporaries. Both return Halide's status.
  static int allocate_temporary(CallState& state, halide_buffer_t& buffer) noexcept;
  static int release_temporary(CallState& state, halide_buffer_t& buffer) noexcept;

 private:
  struct Binding {
    const Array* array;
    halide_buffer_t* buffer;
    DeviceArray copy;
  };

  CallState& state_;
  std::unique_lock<std::recursive_mutex> lock_;
  std::vector<Binding> bindings_;
  std::vector<std::pair<const halide_buffer_t*, DeviceArray>> temporaries_;
};

}  // namespace nearkit::detail
