// Packed centers in a device's memory.
#pragma once

#include <array>

#include "kernels/screens.h"
#include "runtime/device/array.h"

namespace nearkit::detail {

/// Each upload replaces the one before, and returns the arguments that stand for the host's.
class DevicePanels {
 public:
  /// Host memory of which the device has a copy already. Arrays within it need not cross the bus.
  struct Mirror {
    const std::byte* host;
    const DeviceArray* bytes;
  };

  kernels::PanelRun upload(Queue& queue, kernels::PanelRun run, const Mirror& mirror = {}) {
    const bool bytes = run.centers.type != ElementType::float32;
    run.centers = copy(queue, run.centers, 0, mirror);
    run.center_norms = copy(queue, run.center_norms, 1, mirror);
    // The kernels for float32 read neither of these.
    Array offsets = run.center_norms;
    offsets.type = ElementType::int32;
    run.center_steps = bytes ? copy(queue, run.center_steps, 2, mirror) : run.center_norms;
    run.center_offsets = bytes ? copy(queue, run.center_offsets, 3, mirror) : offsets;
    return run;
  }

 private:
  Array copy(Queue& queue, Array array, int slot, const Mirror& mirror) {
    DeviceArray& room = arrays_[slot];
    room = {};  // First, so that its memory can be used again.
    room = {queue, array.type, array.span()};
    if (mirror.bytes == nullptr) {
      room.upload(array.data, room.size());
    } else {
      const int64_t at = static_cast<const std::byte*>(array.data) - mirror.host;
      queue.copy(mirror.bytes->part(at, room.size() * element_size(array.type)), room.all());
    }
    array.data = nullptr;
    array.memory = room.all().memory;
    return array;
  }

  std::array<DeviceArray, 4> arrays_;
};

}  // namespace nearkit::detail
