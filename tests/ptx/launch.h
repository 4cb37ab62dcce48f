// Runs a kernel's grid, one block after another and within a block one warp after another.
#pragma once

#include <array>

#include "interpreter.h"
#include "memory.h"

namespace nearkit::ptx {

struct Launch {
  const Kernel& kernel;
  std::array<uint32_t, 3> grid, block;
  uint32_t shared_bytes;
  void** arguments;
};

/// Returns what it did to each allocation. Throws Fault. `counts` may be null.
std::vector<Access> run(const Launch& launch, const GlobalMemory& memory, LaunchCounts* counts);

}  // namespace nearkit::ptx
