// Finds a compiled kernel in the table and calls it. The driver goes through the typed calls of src/kernels/.
#pragma once

#include <array>
#include <cstring>
#include <span>
#include <string_view>

#include "runtime/array.h"
#include "runtime/target.h"

namespace nearkit::detail {

/// An array, or with a rank of -1 a scalar.
struct Argument : Array {
  uint64_t scalar = 0;

  Argument() = default;
  Argument(const Array& array) : Array(array) {}

  template <Element T>
  explicit Argument(T value) {
    type = element_type_of<T>();
    rank = -1;
    std::memcpy(&scalar, &value, sizeof value);
  }
};

class CompiledKernel {
 public:
  /// Takes the row for the target, or for the nearest target that it extends. Throws when there is none.
  CompiledKernel(const KernelRows& rows, Target target, ElementType type, std::string_view variant = "");
  CompiledKernel(std::string_view name, const KernelRow& row, Queue* queue) : name_(name), row_(&row), queue_(queue) {}

  static bool exists(const KernelRows& rows, Target target, ElementType type, std::string_view variant = "");

  [[nodiscard]] bool on_device() const { return queue_ != nullptr; }

  /// A schedule parameter from the kernel's row in the table.
  [[nodiscard]] int parameter(std::string_view name) const;

  /// Takes the arguments in the generator's order, and throws when the kernel reports a fault. The arrays have to lie
  /// where the target runs. On a device the kernel is only queued, and the result has a bit for each that it writes.
  uint32_t call(std::span<const Argument> arguments) const;

  /// The same, but on a device the host's arrays are uploaded first, and those that were written are downloaded.
  void with_transfers(std::span<const Argument> arguments) const {
    on_device() ? transfer_and_call(arguments) : void(call(arguments));
  }

  /// For the checks, which share no code with the driver. Scalars must have the exact type.
  template <class... Args>
  void operator()(const Args&... args) const {
    with_transfers(std::array{Argument(args)...});
  }

 private:
  void transfer_and_call(std::span<const Argument> arguments) const;

  std::string_view name_;
  const KernelRow* row_;
  Queue* queue_;
};

}  // namespace nearkit::detail
