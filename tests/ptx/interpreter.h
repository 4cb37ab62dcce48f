// A libcuda.so.1 that interprets PTX on the CPU. It refuses what a card would refuse or get wrong, and counts what a
// card would pay for. It says nothing about time. This header is what it offers besides the driver's own functions.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace nearkit::ptx {

/// What some instructions of a launch did.
struct Executed {
  int64_t instructions = 0;       // One for each thread.
  int64_t multiplies = 0;         // Those that are fma, dp4a or mma.
  int64_t global_accesses = 0;    // One for each warp.
  int64_t sectors = 0;            // The distinct pieces of 32 bytes in each of those accesses.
  int64_t bank_conflicts = 0;     // The extra turns that accesses to shared memory took.
  int64_t warp_instructions = 0;  // One for each warp, or for each part of a warp that has diverged.
  int64_t tensor_operations = 0;  // Two for each multiply-add of an mma.
  int64_t atomics = 0;            // One for each thread.
  int64_t bytes = 0;              // The distinct bytes in each global access. At best 32 for each sector.

  Executed& operator+=(const Executed& other) {
    instructions += other.instructions;
    multiplies += other.multiplies;
    global_accesses += other.global_accesses;
    sectors += other.sectors;
    bank_conflicts += other.bank_conflicts;
    warp_instructions += other.warp_instructions;
    tensor_operations += other.tensor_operations;
    atomics += other.atomics;
    bytes += other.bytes;
    return *this;
  }
};

struct LaunchCounts {
  std::string kernel;
  Executed whole;
  /// The smallest loop with over half of the multiplications, or else the whole. An mma weighs as all its products.
  Executed inner_loop;
  int64_t blocks = 0;
  int64_t distinct_sectors = 0;  // Of the whole launch.
  int64_t block_sectors = 0;     // The distinct sectors of each block, summed.
};

struct Counts {
  std::vector<LaunchCounts> launches;
  int64_t allocations = 0;
  int64_t uploads = 0, downloads = 0, copies = 0;    // The last are within the device.
  int64_t uploaded = 0, downloaded = 0, copied = 0;  // In bytes.
  /// The calls that blocked for work which the host had not yet waited for: waits for a stream, an event or the
  /// context, which cuMemFree implies, and downloads to pageable memory.
  int64_t waits = 0;
  int64_t most_allocated = 0;  // In bytes, above what was allocated when these counts began.
};

/// The counts since the last call. Nothing is counted before the first.
Counts take_counts();

/// Why the last call of the driver that failed did so.
std::string last_fault();

}  // namespace nearkit::ptx
