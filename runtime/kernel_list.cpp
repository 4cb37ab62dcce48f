// A program that uses this file links every kernel.
#include "runtime/table.h"

namespace nearkit::detail::table {

#define NEARKIT_KERNEL(name) extern const KernelRows name;
#include "kernel_list.inc"
#undef NEARKIT_KERNEL

std::span<const KernelRows* const> kernels() {
#define NEARKIT_KERNEL(name) &name,  // NOLINT(bugprone-macro-parentheses)
  static constexpr const KernelRows* kAll[] = {
#include "kernel_list.inc"
  };
  return kAll;
}

bool serves(const KernelRows& rows, const KernelRow& row, int target) {
  for (; target >= 0; target = targets[target].extends) {
    for (const KernelRow& own : rows.rows) {
      if (own.target == target && own.type == row.type && own.variant == row.variant) return target == row.target;
    }
  }
  return false;
}

}  // namespace nearkit::detail::table
