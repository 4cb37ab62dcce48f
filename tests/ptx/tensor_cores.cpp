// mma.m16n8k32 on 8-bit integers: D = A B + C, with A of 16 by 32 and B of 32 by 8.
//
// The layout is that of "Matrix Fragments for mma.m16n8k32" in NVIDIA's PTX manual. With g = lane / 4 and t = lane % 4,
// byte i of a lane's register r is
//
//   A[g + 8 (r % 2)][16 (r / 2) + 4 t + i]   or   B[16 r + 4 t + i][g],
//
// and its register r of C or D is [g + 8 (r / 2)][2 t + r % 2].
#include <cstring>

#include "program.h"

namespace nearkit::ptx {
namespace {

constexpr int kRows = 16, kCols = 8, kDepth = 32;
constexpr int kD = 0, kA = 4, kB = 8, kC = 10;  // Where each matrix begins among the operands.

/// Row g of A or column g of B, from the two registers that hold its halves. The compiler has a fast dot product for 16
/// bits.
template <class Byte>
void unpack(const Lanes& low, const Lanes& high, int g, std::array<int16_t, kDepth>& line) {
  std::array<uint32_t, kDepth / 4> words;
  for (int t = 0; t < 4; ++t) {
    words[t] = static_cast<uint32_t>(low[4 * g + t]);
    words[4 + t] = static_cast<uint32_t>(high[4 * g + t]);
  }
  std::array<Byte, kDepth> bytes;
  std::memcpy(bytes.data(), words.data(), kDepth);
  std::copy(bytes.begin(), bytes.end(), line.begin());
}

template <class A, class B>
void multiply(Lanes* registers, const Operands& operands) {
  const auto operand = [&](int index) -> Lanes& { return registers[operands[index]]; };
  std::array<std::array<int16_t, kDepth>, kRows> rows;
  std::array<std::array<int16_t, kDepth>, kCols> cols;
  for (int g = 0; g < 8; ++g) {
    unpack<A>(operand(kA), operand(kA + 2), g, rows[g]);
    unpack<A>(operand(kA + 1), operand(kA + 3), g, rows[g + 8]);
    unpack<B>(operand(kB), operand(kB + 1), g, cols[g]);
  }
  std::array<Lanes, 4> sums;  // Any register of D may be one of C.
  for (int r = 0; r < 4; ++r) {
    const Lanes& start = operand(kC + r);
    for (int lane = 0; lane < kWarp; ++lane) {
      const auto &row = rows[lane / 4 + 8 * (r / 2)], &col = cols[2 * (lane % 4) + r % 2];
      int32_t dot = 0;
      // Unrolled, this would not be seen as a dot product.
#pragma GCC unroll 1
      for (int i = 0; i < kDepth; ++i) dot += row[i] * col[i];
      sums[r][lane] = start[lane] + dot;
    }
  }
  for (int r = 0; r < 4; ++r) operand(kD + r) = sums[r];
}

}  // namespace

MatrixProduct find_matrix_product(std::string_view opcode) {
  if (opcode == "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32") return multiply<int8_t, int8_t>;
  if (opcode == "mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32") return multiply<uint8_t, int8_t>;
  return nullptr;
}

}  // namespace nearkit::ptx
