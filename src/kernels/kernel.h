// Typed calls of the kernels. A call is a struct that names the arguments, in the generator's order and with its names.
// generators/algorithms/ says what each computes. Dimensions go innermost first, so (col, row) is row after row.
#pragma once

#include <bit>
#include <concepts>

#include "runtime/compiled_kernel.h"

namespace nearkit::detail {

namespace table {
#define NEARKIT_KERNEL(name) extern const KernelRows name;
#include "kernel_list.inc"
#undef NEARKIT_KERNEL
}  // namespace table

/// Stand for the element type that the table's row names, and for one that follows from the row's parameters.
struct RowType;
struct DerivedType;

/// An array that the kernel reads, or unless T is const writes. The compiler checks the elements of a vector or a span,
/// and the kernel those of an Array.
template <class T, int kRank>
struct ArrayArgument : Argument {
  ArrayArgument(const Array& array) : Argument(array) {}

  template <std::ranges::contiguous_range Range>
    requires(kRank == 1 && std::convertible_to<decltype(std::data(std::declval<Range&>())), T*>)
  ArrayArgument(Range&& values) : Argument(Array(values)) {}  // NOLINT(bugprone-forwarding-reference-overload)
};

template <class T, int kRank>
using In = ArrayArgument<const T, kRank>;
template <class T, int kRank>
using Out = ArrayArgument<T, kRank>;

template <Element T>
struct Scalar : Argument {
  Scalar(std::same_as<T> auto value) : Argument(value) {}

  [[nodiscard]] T value() const { return std::bit_cast<std::array<T, sizeof scalar / sizeof(T)>>(scalar)[0]; }
};

template <class Call>
class Kernel : CompiledKernel {
 public:
  /// `rows` can name another kernel that takes the same arguments.
  Kernel(Target target, ElementType type, std::string_view variant = "", const KernelRows& rows = Call::kRows)
      : CompiledKernel(rows, target, type, variant) {}

  static bool exists(Target target, ElementType type, std::string_view variant = "") {
    return CompiledKernel::exists(Call::kRows, target, type, variant);
  }

  using CompiledKernel::on_device;
  using CompiledKernel::parameter;

  /// The arrays lie where the target runs.
  void operator()(const Call& arguments) const { call(listed(arguments)); }

  /// On a device, the arrays that lie on the host are uploaded first, and downloaded if the kernel writes them.
  void with_transfers(const Call& arguments) const { CompiledKernel::with_transfers(listed(arguments)); }

 private:
  static auto listed(const Call& arguments) {
    return std::bit_cast<std::array<Argument, sizeof(Call) / sizeof(Argument)>>(arguments);
  }
};

}  // namespace nearkit::detail
