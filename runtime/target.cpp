#include "runtime/target.h"

#include <algorithm>
#include <ranges>
#include <string>
#include <vector>

#include "nearkit/execution.h"
#include "runtime/device/drivers.h"
#include "runtime/fault.h"
#include "runtime/host/cpu_features.h"
#include "runtime/host/environment.h"
#include "runtime/tuning.h"

namespace nearkit {
namespace detail {
namespace {

/// For each target, why it cannot run, or nothing. A GPU target may still lack a device.
std::vector<std::string> find_obstacles(bool (*has)(std::string_view)) {
  std::vector<std::string> found;
  for (const TargetRow& row : table::targets) {
    std::string obstacle = row.extends < 0 ? "" : found[row.extends];
    if (*row.linked == nullptr) obstacle = "this program was linked without it";
    for (std::string_view needs = row.needs; obstacle.empty() && !row.gpu && !needs.empty();) {
      if (const std::string_view feature = take_word(needs); !has(feature))
        obstacle = text("this processor lacks ", feature);
    }
    found.push_back(obstacle);
  }
  return found;
}

const std::vector<std::string>& obstacles() {
  static const std::vector<std::string> all = find_obstacles(cpu_has);
  return all;
}

Target highest_without(const std::vector<std::string>& obstacles) {
  int index = static_cast<int>(table::targets.size()) - 1;
  while (index > 0 && (table::targets[index].gpu || !obstacles[index].empty())) --index;
  return {index};
}

/// What a GPU target needs and the device does not have, if anything.
std::string lacks_for(const TargetRow& row, const Device& device) {
  const std::string lacks = device.lacks();
  return !lacks.empty() || row.needs.empty() || row.needs == device.info().feature ? lacks : std::string(row.needs);
}

/// The target, or the last one that extends it and that the device can run.
Target most_for(int index, Device& device) {
  for (int other = index + 1; other < std::ssize(table::targets); ++other) {
    const TargetRow& row = table::targets[other];
    if (row.extends == index && obstacles()[other].empty() && lacks_for(row, device).empty()) index = other;
  }
  return {index, &device};
}

/// GPUs that the kernels can run on come first, and then such devices of any kind.
int preference(const std::unique_ptr<Device>& device) {
  return !device->lacks().empty() ? 0 : device->info().is_gpu ? 2 : 1;
}

/// The entry of targets() for a numbered device or else the preferred one, and the device if it can be used.
std::pair<TargetInfo, Device*> gpu_choice(int index, std::optional<size_t> number) {
  const TargetRow& row = table::targets[index];
  const FoundDevices& found = devices_of(Target{index}.driver());
  TargetInfo info{number ? text(row.name, ":", *number) : std::string(row.name), TargetKind::gpu, false, found.fault};
  if (found.devices.empty()) return {info, nullptr};
  if (number && *number >= found.devices.size()) {
    info.description = text("the last device is number ", found.devices.size() - 1);
    return {info, nullptr};
  }
  Device* device = (number ? found.devices[*number] : *std::ranges::max_element(found.devices, {}, preference)).get();
  const DeviceInfo& about = device->info();
  const std::string lacks = lacks_for(row, *device);
  info.available = lacks.empty();
  info.description = info.available ? text(most_for(index, *device).row().description, " on ", about.name, ", ",
                                           about.memory >> 20, " MB", about.is_gpu ? "" : ", not a GPU")
                                    : text(about.name, " lacks ", lacks);
  return {info, info.available ? device : nullptr};
}

}  // namespace

const Tuning& Target::tuning() const { return tuned != nullptr ? *tuned : default_tuning(index); }

Target best_cpu_target() { return highest_without(obstacles()); }

Target best_cpu_target(bool (*has)(std::string_view)) { return highest_without(find_obstacles(has)); }

bool names_a_gpu(std::string_view name) {
  if (name.empty()) name = environment("NEARKIT_TARGET");
  if (name == "gpu") return true;
  const int index = find_target(take_word(name, ':'));
  return index >= 0 && table::targets[index].gpu;
}

int find_target(std::string_view name) {
  const auto found = std::ranges::find(table::targets, name, &TargetRow::name);
  return found == table::targets.end() ? -1 : static_cast<int>(found - table::targets.begin());
}

std::optional<Target> best_gpu_target() {
  for (int index = static_cast<int>(table::targets.size()) - 1; index >= 0; --index) {
    if (!table::targets[index].gpu || table::targets[index].extends >= 0 || !obstacles()[index].empty()) continue;
    for (const std::unique_ptr<Device>& device : devices_of(table::targets[index].name).devices) {
      if (!device->info().is_gpu || !device->lacks().empty()) continue;
      try {
        device->start(index);
        return most_for(index, *device);
      } catch (const Error&) {
        continue;  // It is listed but does not start, as when another process has it to itself.
      }
    }
  }
  return std::nullopt;
}

Target named_target(std::string_view name) {
  std::string_view digits = name;
  const int index = find_target(take_word(digits, ':'));
  const bool has_driver = index >= 0 && table::targets[index].gpu && obstacles()[index].empty();
  std::optional<size_t> number;
  if (find_target(name) < 0 && !(has_driver && read_number(digits, number.emplace()))) {
    const std::string names = joined(table::targets | std::views::transform(&TargetRow::name));
    Fault{.place = "target"}.raise(text("there is no target '", name, "'; the choices are auto, gpu, ", names));
  }
  std::string obstacle = obstacles()[index];
  if (has_driver) {
    const auto [info, device] = gpu_choice(index, number);
    if (device != nullptr) return most_for(index, *device);
    obstacle = info.description;
  }
  if (obstacle.empty()) return {index};
  Fault{ErrorKind::failure, "target"}.raise(text("the target ", name, " cannot run here: ", obstacle));
}

}  // namespace detail

std::vector<TargetInfo> targets() {
  using namespace detail;
  std::vector<TargetInfo> list;
  for (int index = 0; index < std::ssize(table::targets); ++index) {
    const TargetRow& row = table::targets[index];
    const std::string& obstacle = obstacles()[index];
    if (row.gpu && obstacle.empty()) {
      list.push_back(gpu_choice(index, std::nullopt).first);
      const size_t devices = row.extends < 0 ? devices_of(row.name).devices.size() : 0;
      for (size_t number = 0; devices > 1 && number < devices; ++number)
        list.push_back(gpu_choice(index, number).first);
      continue;
    }
    std::string description(row.description);
    if (!obstacle.empty()) description += text(" (", obstacle, ")");
    list.push_back({std::string(row.name), row.gpu ? TargetKind::gpu : TargetKind::cpu, obstacle.empty(), description});
  }
  return list;
}

std::string_view version() { return NEARKIT_VERSION; }

}  // namespace nearkit
