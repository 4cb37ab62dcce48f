#include "launch.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "fault.h"

namespace nearkit::ptx {
namespace {

/// The limits of compute capability 6.1 and later.
void check_shape(const Launch& launch) {
  const auto check = [&](const char* what, uint64_t size, uint64_t least, uint64_t most) {
    if (size >= least && size <= most) return;
    throw Fault(kInvalidValue, "bad launch of " + launch.kernel.name + ": " + std::to_string(size) + " " + what);
  };
  for (int d = 0; d < 3; ++d) {
    check("blocks along one side", launch.grid[d], 1, d == 0 ? INT32_MAX : 65535);
    check("threads along one side", launch.block[d], 1, d < 2 ? 1024 : 64);
  }
  check("threads in a block", uint64_t{launch.block[0]} * launch.block[1] * launch.block[2], 1,
        launch.kernel.most_threads);
  check("bytes of shared memory", launch.shared_bytes, 0, 48 << 10);
}

Mask lanes_where(const Lanes& predicate) {
  Mask lanes = 0;
  for (int i = 0; i < kWarp; ++i) lanes |= static_cast<Mask>(predicate[i] & 1) << i;
  return lanes;
}

/// Lanes of a warp that are at the same instruction.
struct Path {
  int next;
  Mask lanes;
};

class Grid {
 public:
  Grid(const Launch& launch, const GlobalMemory& memory, bool counting)
      : launch_(launch),
        code_(launch.kernel.code),
        threads_(static_cast<int>(launch.block[0] * launch.block[1] * launch.block[2])),
        warps_((threads_ + kWarp - 1) / kWarp),
        memory_(launch.kernel, memory, launch.shared_bytes, phases_, counting),
        executed_(counting ? code_.size() : 0) {
    const Kernel& kernel = launch.kernel;
    if (std::ssize(registers_) < warps_ * kernel.registers) registers_.resize(warps_ * kernel.registers);
    for (const auto [slot, bits] : kernel.constants) broadcast(slot, bits);
    for (size_t i = 0; i < kernel.parameters.size(); ++i) {
      uint64_t bits = 0;
      std::memcpy(&bits, launch.arguments[i], kernel.parameters[i].bytes);
      broadcast(kernel.parameters[i].slot, bits);
    }
    for (int thread = 0; thread < threads_; ++thread) {
      for (uint32_t d = 0, rest = thread; d < 3; rest /= launch.block[d++]) {
        registers_of(thread / kWarp)[kThreadIndex + d][thread % kWarp] = rest % launch.block[d];
      }
    }
  }

  void run() {
    phases_.launch = ++phases_.now;
    // From the last block down, so that a kernel cannot get by on the order in which a serial loop would run.
    for (uint64_t index = blocks(); index-- > 0;) {
      for (uint64_t d = 0, rest = index; d < 3; rest /= launch_.grid[d++]) {
        broadcast(kBlockIndex + static_cast<int>(d), rest % launch_.grid[d]);
      }
      phases_.block = ++phases_.now;
      for (int start = 0; start != kExited; ++phases_.now) start = run_phase(start);
    }
  }

  [[nodiscard]] int line() const { return current_->line; }
  [[nodiscard]] std::vector<Access> accesses() const { return memory_.accesses(); }

  [[nodiscard]] LaunchCounts counts() const {
    const auto sum = [&](int first, int last) {
      return std::accumulate(&executed_[first], &executed_[last] + 1, Executed{},
                             [](Executed a, auto b) { return a += b; });
    };
    const auto products = [](const Executed& done) { return done.multiplies + done.tensor_operations / 2; };
    const auto size = static_cast<int>(code_.size());
    const Executed whole = sum(0, size - 1);
    int first = 0, last = size - 1;
    for (int at = 0; at < size; ++at) {
      const int target = code_[at].target;
      const bool smaller_loop = code_[at].kind == Kind::branch && target <= at && at - target < last - first;
      if (!smaller_loop || 2 * products(sum(target, at)) <= products(whole)) continue;
      first = target;
      last = at;
    }
    return {launch_.kernel.name,    whole, sum(first, last), static_cast<int64_t>(blocks()), memory_.distinct_sectors(),
            memory_.block_sectors()};
  }

 private:
  static constexpr int kExited = -1, kUnknown = -2;

  [[nodiscard]] uint64_t blocks() const { return uint64_t{launch_.grid[0]} * launch_.grid[1] * launch_.grid[2]; }
  [[nodiscard]] Lanes* registers_of(int warp) const { return &registers_[warp * launch_.kernel.registers]; }

  void broadcast(int slot, uint64_t bits) const {
    for (int warp = 0; warp < warps_; ++warp) registers_of(warp)[slot].fill(bits);
  }

  /// Runs every thread to its next barrier, which has to be the same for all, and returns where they go on.
  int run_phase(int start) {
    stop_ = kUnknown;
    for (int warp = 0; warp < warps_; ++warp) {
      paths_.assign(1, {start, ~Mask{} >> std::max(kWarp * (warp + 1) - threads_, 0)});
      while (!paths_.empty()) run_path(warp);
      if (gathered_.lanes != 0) fail_to_gather();
    }
    return stop_;
  }

  void stop_at(int place) {
    if (stop_ != kUnknown && stop_ != place) throw Fault(kLaunchFailed, "divergent barrier");
    stop_ = place;
  }

  [[noreturn]] void fail_to_gather() {
    current_ = &code_[gathered_.next];
    throw Fault(kLaunchFailed, "mma by a partial warp");
  }

  /// Holds lanes at an mma until the whole warp is there. The rest may be in code that lies later and jumps back.
  void gather(const Path& path) {
    if (gathered_.lanes != 0 && gathered_.next != path.next) fail_to_gather();
    gathered_ = {path.next, gathered_.lanes | path.lanes};
    if (gathered_.lanes == ~Mask{}) queue(std::exchange(gathered_, {}));
  }

  /// Keeps the earliest path last. Running that one first lets the others be caught up with.
  void queue(const Path& path) {
    if (path.lanes == 0) return;
    const auto place = std::ranges::find_if(paths_, [&](const Path& other) { return other.next <= path.next; });
    if (place != paths_.end() && place->next == path.next) {
      place->lanes |= path.lanes;
    } else {
      paths_.insert(place, path);
    }
  }

  /// Runs the earliest path until it stops, splits or reaches another.
  void run_path(int warp) {
    Lanes* const registers = registers_of(warp);
    auto [next, present] = paths_.back();
    paths_.pop_back();
    const int waiting = paths_.empty() ? INT32_MAX : paths_.back().next;
    while (next < waiting) {
      const Instruction& one = *(current_ = &code_[next]);
      Mask lanes = present;
      if (one.guard >= 0) lanes &= lanes_where(registers[one.guard]) ^ (one.guard_value ? 0 : ~Mask{});
      if (one.kind == Kind::matrix_product && lanes != 0 && lanes != ~Mask{}) {
        return gather({next, lanes}), queue({next + 1, present & ~lanes});
      }
      if (!executed_.empty()) count(one, registers, present, lanes, executed_[next]);
      ++next;
      if (lanes == 0) continue;
      if (one.kind == Kind::arithmetic) {
        compute(one, registers, lanes);
      } else if (one.kind == Kind::split) {
        split(one, registers, lanes);
      } else if (one.kind == Kind::matrix_product) {
        one.matrix_product(registers, one.operands);
      } else if (one.kind == Kind::branch) {
        if (lanes != present) return queue({one.target, lanes}), queue({next, present & ~lanes});
        next = one.target;
      } else if (one.kind == Kind::barrier || one.kind == Kind::exit) {
        stop_at(one.kind == Kind::exit ? kExited : next);
        return queue({next, present & ~lanes});
      } else {
        memory_.access(one, registers, lanes, warp * kWarp);
      }
    }
    queue({next, present});
  }

  static void assign(Lanes& out, const Lanes& values, Mask lanes) {
    for (uint64_t i = 0; i < kWarp; ++i) out[i] ^= (out[i] ^ values[i]) & -(uint64_t{lanes} >> i & 1);
  }

  static void compute(const Instruction& one, Lanes* registers, Mask lanes) {
    Lanes& result = registers[one.operands[0]];
    if (lanes == ~Mask{}) return one.arithmetic(result, registers, one.operands);
    Lanes values;
    one.arithmetic(values, registers, one.operands);
    assign(result, values, lanes);
  }

  static void split(const Instruction& one, Lanes* registers, Mask lanes) {
    Lanes rest = registers[one.operands[one.parts]];
    for (int part = 0; part < one.parts; ++part) {
      assign(registers[one.operands[part]], rest, lanes);
      for (uint64_t& bits : rest) bits >>= one.part_bits;
    }
  }

  static void count(const Instruction& one, const Lanes* registers, Mask present, Mask lanes, Executed& counts) {
    counts.instructions += std::popcount(present);
    ++counts.warp_instructions;
    if (lanes == 0) return;
    if (one.multiplies) counts.multiplies += std::popcount(lanes);
    if (one.kind == Kind::matrix_product) counts.tensor_operations += kOperationsOfMatrixProduct;
    if (one.kind == Kind::atomic_add) counts.atomics += std::popcount(lanes);
    const int bytes = one.bytes * one.count;
    if (bytes == 0) return;
    const Lanes& addresses = registers[one.address];
    if (one.space == Space::shared) {
      counts.bank_conflicts += count_bank_conflicts(addresses, one.offset, lanes, bytes);
    } else {
      ++counts.global_accesses;
      counts.sectors += count_pieces(addresses, one.offset, lanes, kSectorBytes);
      counts.bytes += bytes * count_pieces(addresses, one.offset, lanes, bytes);
    }
  }

  // Both outlast a launch: memory holds the numbers of earlier phases, and the registers are too many to clear.
  static inline Phases phases_;
  static inline std::vector<Lanes> registers_;

  const Launch& launch_;
  const std::vector<Instruction>& code_;
  int threads_, warps_;
  LaunchMemory memory_;
  std::vector<Executed> executed_;  // For each instruction.
  std::vector<Path> paths_;
  Path gathered_{};
  const Instruction* current_ = nullptr;
  int stop_ = kUnknown;
};

}  // namespace

std::vector<Access> run(const Launch& launch, const GlobalMemory& memory, LaunchCounts* counts) {
  check_shape(launch);
  Grid grid(launch, memory, counts != nullptr);
  try {
    grid.run();
  } catch (const Fault& fault) {
    throw Fault(fault.status, fault.what() + (" in " + launch.kernel.name) + ", line " + std::to_string(grid.line()));
  }
  if (counts != nullptr) *counts = grid.counts();
  return grid.accesses();
}

}  // namespace nearkit::ptx
