// Which targets this machine can run, and the choice among them.
#pragma once

#include <optional>
#include <string_view>

#include "runtime/table.h"

namespace nearkit::detail {

class Device;
class Queue;
struct Tuning;

/// A row of table::targets, and for a GPU target the device.
struct Target {
  int index = 0;
  Device* device = nullptr;
  const Tuning* tuned = nullptr;  // From a profile, which must outlive this.
  Queue* queue = nullptr;         // The call's own on that device, without which no kernel runs there.

  [[nodiscard]] const Tuning& tuning() const;
  [[nodiscard]] const TargetRow& row() const { return table::targets[index]; }
  [[nodiscard]] std::string_view name() const { return row().name; }
  /// For a GPU target, the name of the one that it extends, if any: "cuda" for all of CUDA's.
  [[nodiscard]] std::string_view driver() const { return row().extends < 0 ? name() : Target{row().extends}.driver(); }
};

/// The CPU target of the highest rank that this machine can run.
Target best_cpu_target();

/// The same for a processor that has these features, for the tests.
Target best_cpu_target(bool (*has)(std::string_view feature));

/// Whether a name, or if that is empty NEARKIT_TARGET, asks for a GPU. Loads no driver.
bool names_a_gpu(std::string_view name);

/// The row of table::targets with this name, or -1.
int find_target(std::string_view name);

/// The target of the first real GPU that works, from the highest rank down. Starts the drivers.
std::optional<Target> best_gpu_target();

/// The target of a name from targets(), or of any "<GPU target>:<device number>".
/// Throws when there is none, or when this machine cannot run it.
Target named_target(std::string_view name);

}  // namespace nearkit::detail
