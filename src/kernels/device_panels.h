// Packed centers in a device's memory.
#pragma once

#include <array>

#include "kernels/screens.h"
#include "runtime/device_array.h"

namespace nearkit::detail {

/// Each upload replaces the one before, and returns the arguments that stand for the host's.
class DevicePanels {
 public:
  kernels::NarrowRun upload(Device& device, const kernels::NarrowRun& run) {
    return {copy(device, run.centers, 0), copy(device, run.center_norms, 1)};
  }

  kernels::PanelRun upload(Device& device, kernels::PanelRun run) {
    const bool bytes = run.centers.type != ElementType::float32;
    run.centers = copy(device, run.centers, 0);
    run.center_norms = copy(device, run.center_norms, 1);
    // The kernels for float32 read neither of these.
    Array offsets = run.center_norms;
    offsets.type = ElementType::int32;
    run.center_steps = bytes ? copy(device, run.center_steps, 2) : run.center_norms;
    run.center_offsets = bytes ? copy(device, run.center_offsets, 3) : offsets;
    return run;
  }

 private:
  Array copy(Device& device, Array array, int slot) {
    DeviceArray& room = arrays_[slot];
    room = {};  // First, so that its memory can be used again.
    room = {device, array.type, span_of(array)};
    room.upload(array.data, room.size());
    array.data = room.all().data;
    array.device = &device;
    return array;
  }

  std::array<DeviceArray, 4> arrays_;
};

}  // namespace nearkit::detail
