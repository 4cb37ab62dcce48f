// The rows of generators/kernel_table.cmake, as the build writes them out.
#pragma once

#include <span>
#include <string_view>

#include "nearkit/matrix.h"

namespace nearkit::detail {

struct TargetRow {
  std::string_view name;
  std::string_view needs;  // Features of the processor, separated by spaces, or one of the device's.
  int extends;             // The target whose features it needs too and whose kernels it borrows, or -1.
  std::string_view description;
  bool gpu;
  std::string_view parameters;  // Of the driver, as name=value, separated by spaces.
  /// Points to null if the program was linked without the target's library, and for a driver's first target to its
  /// FindDevices.
  const void* const* linked;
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
/// CPU targets come first, and each kind by rising rank.
extern const std::span<const TargetRow> targets;
std::span<const KernelRows* const> kernels();

/// Whether a job on the target would call this row, as its own or as one that it borrows.
bool serves(const KernelRows& rows, const KernelRow& row, int target);
}  // namespace table

}  // namespace nearkit::detail
