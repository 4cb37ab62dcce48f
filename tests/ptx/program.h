// PTX as the interpreter runs it. Every operand is a register, constants and parameters included.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nearkit::ptx {

constexpr int kWarp = 32;

/// A register of each thread in a warp. A narrower value lies in the low bits.
struct alignas(64) Lanes : std::array<uint64_t, kWarp> {};

/// Bit i stands for lane i.
using Mask = uint32_t;

/// Registers in the order of the text: the results and then their sources, or the values of an access.
using Operands = std::array<int, 14>;

/// Computes a result in all lanes, from the operands after the first.
using Arithmetic = void (*)(Lanes& result, const Lanes* registers, const Operands& operands);

/// Null for an opcode that is not known, such as any that flushes subnormal numbers or approximates.
Arithmetic find_arithmetic(std::string_view opcode);

/// An mma, which the lanes of a warp carry out together.
using MatrixProduct = void (*)(Lanes* registers, const Operands& operands);
constexpr int kOperationsOfMatrixProduct = 2 * 16 * 8 * 32;

/// Null for an opcode that is not known.
MatrixProduct find_matrix_product(std::string_view opcode);

enum class Kind { arithmetic, split, matrix_product, load, store, atomic_add, branch, barrier, exit };
enum class Space { global, read_only, shared };

struct Instruction {
  Kind kind = Kind::arithmetic;
  Arithmetic arithmetic = nullptr;
  MatrixProduct matrix_product = nullptr;
  bool multiplies = false;
  Operands operands{};
  int guard = -1;  // A predicate, which has to be `guard_value`.
  bool guard_value = true;
  int target = 0;                // Of a branch.
  int parts = 0, part_bits = 0;  // Of a split.

  // An access is to `count` elements of `bytes` each, at the register `address` plus `offset`.
  Space space = Space::global;
  int bytes = 0, count = 1, address = 0;
  int64_t offset = 0;
  bool sign_extends = false;

  int line = 0;
};

/// The first registers of every kernel are %tid and then %ctaid, each as x, y and z.
constexpr int kThreadIndex = 0, kBlockIndex = 3;

struct Kernel {
  struct Parameter {
    int slot, bytes;
  };
  struct Constant {
    int slot;
    uint64_t bits;
  };

  std::string name;
  std::vector<Instruction> code;
  std::vector<Parameter> parameters;
  std::vector<Constant> constants;
  int registers = 0;
  uint64_t most_threads = 1024;  // In a block.
};

/// Throws Fault at anything that it does not know, or that a device of this capability, such as 80, cannot run.
std::vector<Kernel> parse(std::string_view source, int capability);

}  // namespace nearkit::ptx
