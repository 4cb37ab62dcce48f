// A recipe for every kernel in the table. To add one, define the function of the kernel's name in a *_cases.cpp
// file: the link fails until it is there. A reference is plain float64 or integer arithmetic, and shares no code
// with the kernels or the driver.
#pragma once

#include <vector>

#include "check/case.h"
#include "check/ordered_sum.h"
#include "check/setup.h"

namespace nearkit::check {

/// What an output holds where the kernel has to leave it alone.
constexpr double kUntouched = -7;

/// A call of the size that the driver makes.
struct TypicalCall {
  Shape shape;
  std::string_view variant{};  // Empty for every variant.
};

struct Recipe {
  Case (*make)(Setup&);
  std::vector<TypicalCall> typical;
};

namespace recipes {
#define NEARKIT_KERNEL(name) Recipe name();
#include "kernel_list.inc"
#undef NEARKIT_KERNEL
}  // namespace recipes

}  // namespace nearkit::check
