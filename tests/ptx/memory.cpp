#include "memory.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "fault.h"

namespace nearkit::ptx {
namespace {

[[noreturn]] void fail(Status status, const char* reason) { throw Fault(status, reason); }

void for_lanes(Mask lanes, const auto& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

/// Adds a value to the first `count` unless it is among them, and says whether it did.
bool add_distinct(std::array<uint64_t, kWarp>& values, int& count, uint64_t value) {
  if (std::find(values.begin(), values.begin() + count, value) != values.begin() + count) return false;
  values[count++] = value;
  return true;
}

/// What one thread's access has to be ordered after. Within a block a barrier orders two accesses, and between the
/// blocks of a launch nothing does.
class Order {
 public:
  Order(const Phases& phases, bool shared) : phases_(phases), shared_(shared) {}

  void note_read(History& last, int thread) const {
    if (unordered(last.written, last.writer, thread)) fail(kLaunchFailed, "race: a read after a write");
    if (shared_ && last.written < phases_.block) fail(kLaunchFailed, "read of unwritten shared memory");
    // An access by an earlier block is the one to remember, since no barrier makes it harmless.
    if (in_earlier_block(last.read)) return;
    last.reader = last.read == phases_.now && last.reader != thread ? History::kSeveral : thread;
    last.read = phases_.now;
  }

  void note_write(History& last, int thread) const {
    if (unordered(last.read, last.reader, thread)) fail(kLaunchFailed, "race: a write after a read");
    if (thread == History::kAtomic && last.writer == History::kAtomic && in_earlier_block(last.written)) return;
    if (unordered(last.written, last.writer, thread)) fail(kLaunchFailed, "race: two writes");
    last.written = phases_.now;
    last.writer = thread;
  }

 private:
  [[nodiscard]] bool in_earlier_block(uint32_t phase) const {
    return !shared_ && phase >= phases_.launch && phase < phases_.block;
  }
  [[nodiscard]] bool unordered(uint32_t phase, int other_thread, int thread) const {
    return phase == phases_.now ? other_thread != thread : in_earlier_block(phase);
  }

  Phases phases_;
  bool shared_;
};

template <class T>
void move_values(const Instruction& one, Lanes* registers, Mask lanes, std::byte* memory, const Lanes& offsets) {
  const Kind kind = one.kind;
  const bool sign_extends = one.sign_extends;
  for (int i = 0; i < one.count; ++i, memory += sizeof(T)) {
    Lanes& values = registers[one.operands[i]];
    for_lanes(lanes, [&](int lane) {
      T value = static_cast<T>(values[lane]);
      if (kind == Kind::store) return void(std::memcpy(memory + offsets[lane], &value, sizeof value));
      std::memcpy(&value, memory + offsets[lane], sizeof value);
      if (kind == Kind::atomic_add) {
        const auto sum = static_cast<T>(value + registers[one.operands[1]][lane]);
        std::memcpy(memory + offsets[lane], &sum, sizeof sum);
      }
      values[lane] = sign_extends ? static_cast<uint64_t>(static_cast<std::make_signed_t<T>>(value)) : value;
    });
  }
}

}  // namespace

uint64_t GlobalMemory::allocate(size_t bytes) {
  regions_.push_back(std::make_unique<Region>(bytes));
  allocated_ += static_cast<int64_t>(bytes);
  return (kFirstRegion + regions_.size() - 1) << kOffsetBits;
}

void GlobalMemory::release(uint64_t address) {
  const int64_t bytes = std::ssize(find(address, 1).bytes);
  if (offset_of(address) != 0) fail(kInvalidValue, "freeing the middle of an allocation");
  allocated_ -= bytes;
  regions_[(address >> kOffsetBits) - kFirstRegion].reset();
}

Region& GlobalMemory::find(uint64_t address, size_t bytes) const {
  const uint64_t index = (address >> kOffsetBits) - kFirstRegion;
  if (index >= regions_.size() || !regions_[index] || offset_of(address) + bytes > regions_[index]->bytes.size()) {
    fail(kIllegalAddress, "global access out of bounds");
  }
  return *regions_[index];
}

LaunchMemory::LaunchMemory(const Kernel& kernel, const GlobalMemory& global, size_t shared_bytes, const Phases& phases,
                           bool counting)
    : global_(global), shared_(shared_bytes), phases_(phases), counting_(counting) {
  for (const Instruction& one : kernel.code) {
    if (one.bytes == 0 || one.bytes * one.count >= 4 || one.space == Space::read_only) continue;
    (one.space == Space::shared ? shared_shift_ : global_shift_) = 0;
  }
  shared_.history.resize(shared_bytes >> shared_shift_);
}

Region& LaunchMemory::locate(const Instruction& instruction, uint64_t address) {
  if (instruction.space == Space::shared) return shared_;
  Region& region = global_.find(address, 1);
  if (std::exchange(region.touched, phases_.launch) != phases_.launch) touched_.push_back(&region);
  if (instruction.kind != Kind::load) region.written = phases_.launch;
  if (instruction.space == Space::read_only) {
    region.cached = phases_.launch;
  } else if (region.history.size() <= region.bytes.size() >> global_shift_) {
    region.history.resize((region.bytes.size() >> global_shift_) + 1);
  }
  if (region.written == phases_.launch && region.cached == phases_.launch) {
    fail(kLaunchFailed, "race: a write to an array that is loaded as read-only");
  }
  return region;
}

std::vector<Access> LaunchMemory::accesses() const {
  std::vector<Access> all;
  all.reserve(touched_.size());
  for (Region* region : touched_) all.push_back({region, region->written == phases_.launch});
  return all;
}

void LaunchMemory::count_new_sectors(Region& region, const Lanes& offsets, Mask lanes) {
  region.sector_blocks.resize(region.bytes.size() / kSectorBytes + 1);
  for_lanes(lanes, [&](int lane) {
    const uint32_t last = std::exchange(region.sector_blocks[offsets[lane] / kSectorBytes], phases_.block);
    distinct_sectors_ += last < phases_.launch ? 1 : 0;
    block_sectors_ += last < phases_.block ? 1 : 0;
  });
}

void LaunchMemory::access(const Instruction& one, Lanes* registers, Mask lanes, int first_thread) {
  const bool shared = one.space == Space::shared;
  const Lanes& addresses = registers[one.address];
  const uint64_t first = addresses[std::countr_zero(lanes)] + one.offset, size = one.bytes * one.count;
  Region& region = locate(one, first);

  // All the lanes have to be in the first one's allocation. An address in shared memory has 32 bits.
  const uint64_t shift = one.offset - (shared ? 0 : first - GlobalMemory::offset_of(first));
  const uint64_t significant = shared ? UINT32_MAX : UINT64_MAX;
  Lanes offsets;
  uint64_t highest = 0, all_bits = 0;
  for (uint64_t i = 0; i < kWarp; ++i) {
    offsets[i] = (addresses[i] + shift) & significant & -(uint64_t{lanes} >> i & 1);
    highest = std::max(highest, offsets[i]);
    all_bits |= offsets[i];
  }
  if (size > region.bytes.size() || highest > region.bytes.size() - size) {
    fail(kIllegalAddress, shared ? "shared access out of bounds" : "global access out of bounds");
  }
  if ((all_bits & (size - 1)) != 0) fail(kMisalignedAddress, "misaligned access");
  if (counting_ && !shared) count_new_sectors(region, offsets, lanes);

  const Order order(phases_, shared);
  const int grain = shared ? shared_shift_ : global_shift_;
  for (uint64_t part = 0; one.space != Space::read_only && part < size >> grain; ++part) {
    History* history = &region.history[part];
    if (one.kind == Kind::load) {
      for_lanes(lanes, [&](int lane) { order.note_read(history[offsets[lane] >> grain], first_thread + lane); });
    } else {
      const bool atomic = one.kind == Kind::atomic_add;
      for_lanes(lanes, [&](int lane) {
        order.note_write(history[offsets[lane] >> grain], atomic ? History::kAtomic : first_thread + lane);
      });
    }
  }
  const auto move = one.bytes == 1   ? move_values<uint8_t>
                    : one.bytes == 2 ? move_values<uint16_t>
                    : one.bytes == 4 ? move_values<uint32_t>
                                     : move_values<uint64_t>;
  move(one, registers, lanes, region.bytes.data(), offsets);
}

int count_pieces(const Lanes& addresses, int64_t offset, Mask lanes, int bytes) {
  const int shift = std::countr_zero(static_cast<unsigned>(bytes));
  std::array<uint64_t, kWarp> pieces;
  uint64_t highest = 0;
  int count = 0;
  for_lanes(lanes, [&](int lane) {
    const uint64_t piece = (addresses[lane] + offset) >> shift;
    // Addresses mostly rise with the lane, and then need no search.
    if (count == 0 || piece > highest) {
      pieces[count++] = highest = piece;
    } else if (piece < highest) {
      add_distinct(pieces, count, piece);
    }
  });
  return count;
}

/// The 32 banks of 4 bytes serve the whole warp at once, or for accesses of 8 and 16 bytes a half and a quarter of it.
/// Such a group takes a turn for each distinct address in its busiest bank.
int count_bank_conflicts(const Lanes& addresses, int64_t offset, Mask lanes, int bytes) {
  const int width = std::max(bytes, 4), group = 4 * kWarp / width;
  int conflicts = 0;
  for (int first = 0; first < kWarp; first += group) {
    std::array<uint64_t, kWarp> pieces;
    std::array<int, kWarp> turns{};
    int count = 0;
    for (int lane = first; lane < first + group; ++lane) {
      const uint64_t piece = static_cast<uint32_t>(addresses[lane] + offset) / width;
      if ((lanes >> lane & 1) != 0 && add_distinct(pieces, count, piece)) ++turns[piece % group];
    }
    conflicts += std::max(std::ranges::max(turns) - 1, 0);
  }
  return conflicts;
}

}  // namespace nearkit::ptx
