#include "runtime/target.h"

#include <charconv>
#include <string>
#include <vector>

#include "nearkit/error.h"
#include "nearkit/execution.h"
#include "runtime/cpu_features.h"
#include "runtime/drivers.h"
#include "runtime/text.h"
#include "runtime/tuning.h"

namespace nearkit {
namespace detail {
namespace {

/// For each target, the first feature that it needs and this processor lacks, or nothing.
const std::vector<std::string_view>& missing_features() {
  static const std::vector<std::string_view> missing = [] {
    std::vector<std::string_view> found;
    for (const TargetRow& row : table::targets) {
      std::string_view lacks = row.extends < 0 ? std::string_view() : found[row.extends];
      for (std::string_view needs = row.needs; lacks.empty() && !needs.empty();) {
        if (const std::string_view feature = take_word(needs); !cpu_has(feature)) lacks = feature;
      }
      found.push_back(lacks);
    }
    return found;
  }();
  return missing;
}

/// The entry of targets() for a numbered device or else the preferred one, and the device if it can be used.
std::pair<TargetInfo, Device*> gpu_choice(const TargetRow& row, std::optional<size_t> number) {
  const FoundDevices& found = devices_of(row.name);
  TargetInfo info{number ? text(row.name, ":", *number) : std::string(row.name), TargetKind::gpu, false, found.fault};
  if (found.devices.empty()) return {info, nullptr};
  if (number && *number >= found.devices.size()) {
    info.description = text("the last device is number ", found.devices.size() - 1);
    return {info, nullptr};
  }
  Device* device = number ? nullptr : found.preferred();
  if (device == nullptr) device = found.devices[number.value_or(0)].get();
  const DeviceInfo& about = device->info();
  info.available = about.lacks.empty();
  info.description = info.available ? text(row.description, " on ", about.name, ", ", about.memory >> 20, " MB",
                                           about.is_gpu ? "" : ", not a GPU")
                                    : text(about.name, " lacks ", about.lacks);
  return {info, info.available ? device : nullptr};
}

/// Null unless `name` is the row's own, or that with a device's number.
Device* named_device(const TargetRow& row, std::string_view name) {
  std::optional<size_t> number;
  if (name != row.name) {
    std::string_view digits = name;
    if (take_word(digits, ':') != row.name) return nullptr;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number.emplace());
    if (error != std::errc() || end != digits.end()) return nullptr;
  }
  const auto [info, device] = gpu_choice(row, number);
  if (device == nullptr) throw Error(text("the target ", name, " cannot run here: ", info.description));
  return device;
}

}  // namespace

const Tuning& Target::tuning() const { return tuned != nullptr ? *tuned : default_tuning(index); }

Target best_cpu_target() {
  int index = static_cast<int>(table::targets.size()) - 1;
  while (index > 0 && (table::targets[index].gpu || !missing_features()[index].empty())) --index;
  return {index};
}

std::optional<Target> best_gpu_target() {
  for (int index = static_cast<int>(table::targets.size()) - 1; index >= 0; --index) {
    if (!table::targets[index].gpu) continue;
    for (const std::unique_ptr<Device>& device : devices_of(table::targets[index].name).devices) {
      if (!device->info().is_gpu || !device->info().lacks.empty()) continue;
      try {
        device->synchronize();
        return Target{index, device.get()};
      } catch (const Error&) {
        continue;  // It is listed but does not start, as when another process has it to itself.
      }
    }
  }
  return std::nullopt;
}

Target named_target(std::string_view name) {
  std::string names = "auto, gpu";
  for (int index = 0; index < std::ssize(table::targets); ++index) {
    const Target target{index};
    if (target.row().gpu) {
      if (Device* device = named_device(target.row(), name)) return {index, device};
    } else if (target.name() == name) {
      const std::string_view lacks = missing_features()[index];
      if (lacks.empty()) return target;
      throw Error(text("the target ", name, " cannot run here: this processor lacks ", lacks));
    }
    names.append(", ").append(target.name());
  }
  throw InvalidInput(text("there is no target '", name, "'; the choices are ", names));
}

}  // namespace detail

std::vector<TargetInfo> targets() {
  using namespace detail;
  std::vector<TargetInfo> list;
  for (size_t index = 0; index < table::targets.size(); ++index) {
    const TargetRow& row = table::targets[index];
    if (row.gpu) {
      list.push_back(gpu_choice(row, std::nullopt).first);
      const size_t devices = devices_of(row.name).devices.size();
      for (size_t number = 0; devices > 1 && number < devices; ++number) list.push_back(gpu_choice(row, number).first);
      continue;
    }
    const std::string_view lacks = missing_features()[index];
    std::string description(row.description);
    if (!lacks.empty()) description += text(" (this processor lacks ", lacks, ")");
    list.push_back({std::string(row.name), TargetKind::cpu, lacks.empty(), description});
  }
  return list;
}

std::string_view version() { return NEARKIT_VERSION; }

}  // namespace nearkit
