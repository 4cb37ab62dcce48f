// The best rates that this machine reaches, each measured once in a run, when it is first needed.
#pragma once

#include <string_view>

#include "check/case.h"

namespace nearkit::bench {

/// One thread's operations a second, or its bytes a second from a block that stays in the second cache. 0 for a
/// target that has no measuring loop.
double kernel_limit(check::Unit unit, std::string_view target);

/// The bytes a second that all the threads read from memory.
double memory_limit(std::string_view target);

}  // namespace nearkit::bench
