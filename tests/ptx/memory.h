// Global and shared memory, which remember enough of their accesses to notice a race.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "clock.h"
#include "program.h"

namespace nearkit::ptx {

/// A phase is one block's stretch between two barriers. They are numbered through all launches, from 1.
struct Phases {
  uint32_t launch = 0, block = 0, now = 0;  // The first of this launch and of this block, and the present one.
};

/// The last accesses to a word, or in a kernel that has smaller accesses to a byte.
struct History {
  static constexpr uint16_t kSeveral = 0xffff, kAtomic = 0xfffe;

  uint32_t written = 0, read = 0;   // Phases.
  uint16_t writer = 0, reader = 0;  // Threads of the block.
};

struct Region {
  /// Fresh memory reads as NaN or as -1.
  explicit Region(size_t size) : bytes(size, std::byte{0xff}) {}

  std::vector<std::byte> bytes;
  std::vector<History> history;  // Made when it is first needed.
  /// The launches that last wrote to any of it, and read any through the cache that does not see writes.
  uint32_t written = 0, cached = 0;
  uint32_t touched = 0;                 // The last launch with any access.
  std::vector<uint32_t> sector_blocks;  // The first phase of the last block to touch each sector. Made when counting.
  Work last_write;
  Clock last_reads;
};

/// What a launch or a copy did to an allocation.
struct Access {
  Region* region;
  bool writes;
};

/// Allocations lie so far apart that no overrun reaches another, and no address is given out twice. They lie above
/// all of the host's memory, so that the host crashes if it follows a pointer to one.
class GlobalMemory {
 public:
  static constexpr int kOffsetBits = 36;
  static constexpr uint64_t kFirstRegion = uint64_t{1} << (57 - kOffsetBits);
  static bool covers(uint64_t address) { return address >> kOffsetBits >= kFirstRegion; }
  static uint64_t offset_of(uint64_t address) { return address & ((uint64_t{1} << kOffsetBits) - 1); }

  uint64_t allocate(size_t bytes);
  void release(uint64_t address);
  [[nodiscard]] int64_t allocated() const { return allocated_; }

  /// The allocation that holds all these bytes. Throws Fault when there is none.
  [[nodiscard]] Region& find(uint64_t address, size_t bytes) const;
  [[nodiscard]] std::byte* at(uint64_t address, size_t bytes) const {
    return find(address, bytes).bytes.data() + offset_of(address);
  }

 private:
  std::vector<std::unique_ptr<Region>> regions_;
  int64_t allocated_ = 0;
};

/// Memory as the threads of one launch see it.
class LaunchMemory {
 public:
  LaunchMemory(const Kernel& kernel, const GlobalMemory& global, size_t shared_bytes, const Phases& phases,
               bool counting);

  /// Carries out a load, a store or an atomic addition for some lanes of the warp that begins at `first_thread`.
  void access(const Instruction& one, Lanes* registers, Mask lanes, int first_thread);

  /// One for each allocation that the launch has touched.
  [[nodiscard]] std::vector<Access> accesses() const;
  [[nodiscard]] int64_t distinct_sectors() const { return distinct_sectors_; }
  [[nodiscard]] int64_t block_sectors() const { return block_sectors_; }

 private:
  Region& locate(const Instruction& instruction, uint64_t address);
  void count_new_sectors(Region& region, const Lanes& offsets, Mask lanes);

  const GlobalMemory& global_;
  Region shared_;
  const Phases& phases_;
  int global_shift_ = 2, shared_shift_ = 2;  // From an offset to its history.
  std::vector<Region*> touched_;
  bool counting_;
  int64_t distinct_sectors_ = 0, block_sectors_ = 0;
};

constexpr int kSectorBytes = 32;

/// For the addresses of one access of a warp: the distinct aligned pieces of `bytes` that they lie in, which is a power
/// of two, and the extra turns that shared memory takes for `bytes` at each.
int count_pieces(const Lanes& addresses, int64_t offset, Mask lanes, int bytes);
int count_bank_conflicts(const Lanes& addresses, int64_t offset, Mask lanes, int bytes);

}  // namespace nearkit::ptx
