// The devices of each GPU target. A driver is loaded the first time that its devices are asked for.
#pragma once

#include <string>
#include <string_view>

#include "runtime/device/device.h"

namespace nearkit::detail {

struct FoundDevices {
  Devices devices;
  std::string fault;  // Why there are none.

  /// The first GPU that the kernels can run on, or else the first such device of any kind, or else null.
  [[nodiscard]] Device* preferred() const;
};

/// `driver` is the name of a GPU target that is linked.
const FoundDevices& devices_of(std::string_view driver);

}  // namespace nearkit::detail
