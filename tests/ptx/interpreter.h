// A libcuda.so.1 that interprets PTX on the CPU. It refuses what a card would refuse or get wrong, and counts what a
// card would pay for. It says nothing about time. This header is what it offers besides the driver's own functions.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace nearkit::ptx {

/// What some instructions of a launch did.
struct Executed {
  int64_t instructions = 0;     // One for each thread.
  int64_t multiplies = 0;       // Those that are fma or dp4a.
  int64_t global_accesses = 0;  // One for each warp.
  int64_t sectors = 0;          // The distinct pieces of 32 bytes in each of those accesses.
  int64_t bank_conflicts = 0;   // The extra turns that accesses to shared memory took.

  Executed& operator+=(const Executed& other) {
    return *this = {instructions + other.instructions, multiplies + other.multiplies,
                    global_accesses + other.global_accesses, sectors + other.sectors,
                    bank_conflicts + other.bank_conflicts};
  }
};

struct LaunchCounts {
  std::string kernel;
  Executed whole;
  Executed inner_loop;  // The smallest loop with over half of the multiplications, or else the whole.
};

struct Counts {
  std::vector<LaunchCounts> launches;
  int64_t allocations = 0;
  int64_t uploads = 0, downloads = 0;  // These block. Copies within the device do not, and are not counted.
  int64_t uploaded = 0, downloaded = 0;
  int64_t most_allocated = 0;  // In bytes, above what was allocated when these counts began.
};

/// The counts since the last call. Nothing is counted before the first.
Counts take_counts();

/// Why the last call of the driver that failed did so.
std::string last_fault();

}  // namespace nearkit::ptx
