// The devices of each GPU target. A driver is loaded the first time that its devices are asked for.
#pragma once

#include <string>
#include <string_view>

#include "runtime/device/device.h"

namespace nearkit::detail {

struct FoundDevices {
  Devices devices;
  std::string fault;  // Why there are none.
};

/// `driver` is the name of a GPU target that is linked.
const FoundDevices& devices_of(std::string_view driver);

}  // namespace nearkit::detail
