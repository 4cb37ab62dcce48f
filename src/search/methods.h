// The ways to the same result. The driver chooses among them by itself; tests and benchmarks can force each one.
#pragma once

#include <optional>

#include "search/host/screen.h"

namespace nearkit::detail {

struct Methods {
  std::optional<ScreenKind> screen{};  // The only screen to use.
  std::optional<bool> bytes{};         // Whether the 8-bit screen may be tried.
  std::optional<bool> int16{};         // Whether the 16-bit screen is tried in its place.
  std::optional<bool> bounds{};        // Skip the rows and groups that bounds rule out.
  std::optional<bool> collapse{};      // Work on the distinct rows.
  std::optional<bool> boxes{};         // Sort rows of few columns by place, and label whole boxes of them.
  std::optional<bool> dense_copy{};    // Copy rows that the kernels cannot read in place.
  std::optional<bool> fused{};         // Label and sum in one kernel at first, where that takes the rows.
  std::optional<bool> tree{};          // Find the neighbours of narrow rows in a tree.
  std::optional<bool> symmetry{};      // Screen each pair of a base's own rows once.

  bool direct = false;  // Find neighbours with no screen at all.
  bool sorted = false;  // Sort a single column, and seed and label stretches of it.

  /// float32 screens on every row and center.
  static Methods plain(std::optional<ScreenKind> only = {}) {
    return {.screen = only,
            .bytes = false,
            .int16 = false,
            .bounds = false,
            .collapse = false,
            .boxes = false,
            .dense_copy = false,
            .fused = false,
            .tree = false,
            .symmetry = false};
  }

  /// plain() when the environment has NEARKIT_METHOD=plain. The benchmarks also force single methods, with a list such
  /// as bytes,no-bounds.
  static Methods from_environment();
};

}  // namespace nearkit::detail
