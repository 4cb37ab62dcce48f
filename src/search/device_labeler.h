// Screen on the device, confirm on the host: the exact nearest center for the rows of a chunk.
#pragma once

#include "search/device_screen.h"
#include "search/methods.h"
#include "search/screen_choice.h"

namespace nearkit::detail {

class DeviceLabeler {
 public:
  DeviceLabeler(const Chunks& chunks, const Dataset& dataset, DeviceRows& points, DeviceLists& lists,
                const Methods& methods);

  static Footprint footprint(int64_t cols, int64_t k) {
    return DeviceScreen::footprint(cols, k) + Footprint{.scratch = kBytes<int32_t>};
  }

  /// Begins a pass. The centers must outlive it.
  void set_centers(const Matrix<double>& centers);

  /// The chunk's labels, on the device. Valid until the next call.
  const DeviceArray& label(const Block& chunk);

 private:
  void pack_centers();

  const Chunks& chunks_;
  const Dataset& dataset_;
  DeviceLists& lists_;
  DeviceScreen screen_;
  ScreenChoice choice_;
  const Matrix<double>* centers_ = nullptr;
};

}  // namespace nearkit::detail
