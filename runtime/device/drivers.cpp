#include "runtime/device/drivers.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "nearkit/error.h"
#include "runtime/table.h"
#include "runtime/text.h"

namespace nearkit::detail {
namespace {

struct Driver {
  std::string_view name;
  std::mutex mutex{};
  std::atomic<pid_t> process{0};  // The one that began to load it.
  // Never freed: a driver may have shut down before static destructors run.
  std::atomic<const FoundDevices*> found{nullptr};
};

constinit std::array<Driver, 2> drivers{{{"opencl"}, {"cuda"}}};

const FoundDevices* search(const Driver& driver) {
  try {
    const TargetRow& row = *std::ranges::find(table::targets, driver.name, &TargetRow::name);
    return new FoundDevices{(*static_cast<const FindDevices*>(*row.linked))(), ""};
  } catch (const Error& error) {
    return new FoundDevices{{}, error.what()};
  }
}

}  // namespace

const FoundDevices& devices_of(std::string_view name) {
  auto* driver = std::ranges::find(drivers, name, &Driver::name);
  if (driver == drivers.end()) throw Error(text("the runtime has no driver for the target ", name));
  if (pid_t loader = 0; !driver->process.compare_exchange_strong(loader, getpid()) && loader != getpid()) {
    static const FoundDevices inherited{{}, kForkedDevice};
    const FoundDevices* found = driver->found;
    return found != nullptr && found->devices.empty() ? *found : inherited;
  }
  const std::lock_guard lock(driver->mutex);
  if (driver->found == nullptr) driver->found = search(*driver);
  return *driver->found;
}

}  // namespace nearkit::detail
