// Which targets this machine can run, and the choice among them.
#pragma once

#include <string_view>

#include "runtime/table.h"

namespace nearkit::detail {

/// A row of table::targets.
struct Target {
  int index = 0;

  [[nodiscard]] const TargetRow& row() const { return table::targets[index]; }
  [[nodiscard]] std::string_view name() const { return row().name; }
};

/// The fastest CPU target that this machine can run.
Target best_cpu_target();

/// The target of this name. Throws when there is none, or when this machine cannot run it.
Target named_target(std::string_view name);

}  // namespace nearkit::detail
