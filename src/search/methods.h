// The ways to the same result. The driver chooses among them by itself; tests and benchmarks can force each one.
#pragma once

#include <optional>

#include "search/screen.h"

namespace nearkit::detail {

struct Methods {
  std::optional<ScreenKind> screen{};  // The only screen to use.
  std::optional<bool> bytes{};         // Whether the 8-bit screen may be tried.
  std::optional<bool> bounds{};        // Skip the rows and groups that bounds rule out.
  std::optional<bool> collapse{};      // Work on the distinct rows.
  std::optional<bool> fused{};         // Label and sum in one kernel at first, where that takes the rows.

  /// float32 screens on every row and center.
  static Methods plain() { return {.bytes = false, .bounds = false, .collapse = false, .fused = false}; }

  /// plain() when the environment has NEARKIT_METHOD=plain, and otherwise the driver's own choice.
  static Methods from_environment();
};

}  // namespace nearkit::detail
