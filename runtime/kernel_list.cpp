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

}  // namespace nearkit::detail::table
