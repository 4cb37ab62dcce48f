// The rows of generators/kernel_table.cmake, as the build writes them out.
#pragma once

#include <span>
#include <string_view>

#include "nearkit/matrix.h"

namespace nearkit::detail {

struct TargetRow {
  std::string_view name;
  std::string_view needs;  // Processor features, separated by spaces.
  int extends;             // The target whose features it needs too and whose kernels it borrows, or -1.
  std::string_view description;
  bool gpu;
  std::string_view parameters;  // Of the driver, as name=value, separated by spaces.
};

struct KernelRow {
  int target;
  ElementType type;
  std::string_view variant;
  std::string_view parameters;  // name=value, separated by spaces.
  int (*call)(void**);
  std::string_view group{};        // Of the rows that are tuned together.
  std::string_view alternative{};  // Empty for the default row of its group.
};

struct KernelRows {
  std::string_view name;
  std::span<const KernelRow> rows;
};

namespace table {
extern const std::span<const TargetRow> targets;
}

}  // namespace nearkit::detail
