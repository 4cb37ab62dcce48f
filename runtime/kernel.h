// Finds a compiled kernel in the table and calls it. The build declares each generator's rows, as table::<kernel>, in
// "kernels/<family>.h".
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "runtime/array.h"
#include "runtime/target.h"

namespace nearkit::detail {

class Kernel {
 public:
  /// Takes the row for the target, or for the nearest target that it extends. Throws when there is none.
  Kernel(const KernelRows& rows, Target target, ElementType type, std::string_view variant = "");

  Kernel(std::string_view name, const KernelRow& row, Device* device) : name_(name), row_(&row), device_(device) {}

  static bool exists(const KernelRows& rows, Target target, ElementType type, std::string_view variant = "");

  /// A schedule parameter from the kernel's row in the table.
  [[nodiscard]] int parameter(std::string_view name) const;

  /// Arguments are Arrays, vectors, spans and scalars of the exact type, in the generator's order. Throws when
  /// the kernel reports a fault. On a GPU target, arrays in host memory are copied to the device and back; with
  /// no such output the call may return before the kernel has run.
  template <class... Args>
  void operator()(const Args&... args) const {
    // One expression, so that an Array made from a vector lives until the call returns.
    call(std::array{argument(args)...});
  }

 private:
  struct Argument {
    const Array* array;
    const void* scalar;
  };

  static Argument argument(const Array& array) { return {&array, nullptr}; }

  template <Element T>
  static Argument argument(const T& scalar) {
    return {nullptr, &scalar};
  }

  void call(std::span<const Argument> arguments) const;

  std::string_view name_;
  const KernelRow* row_;
  Device* device_;
};

}  // namespace nearkit::detail
