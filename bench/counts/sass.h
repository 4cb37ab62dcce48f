// The machine code of a kernel for tensor cores, as ptxas and nvdisasm from the PATH give it.
#pragma once

#include <filesystem>
#include <string>

namespace nearkit::bench {

/// Numbers of instructions. The kernel has a loop over panels of centers, and within that one over slabs of columns.
struct Sass {
  std::string kernel;
  int outside = 0, panel = 0, slab = 0;  // Each without the loops inside it.
  int products = 0;                      // The IMMA of a slab.
};

/// Throws if a tool fails, or if the first IMMA does not lie in two such loops.
Sass assemble(const std::filesystem::path& ptx, const std::string& architecture);

}  // namespace nearkit::bench
