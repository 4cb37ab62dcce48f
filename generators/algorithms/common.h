// Names that the algorithms and their schedules share. Halide lists the innermost dimension first, so a matrix
// that is stored row after row reads as rows(col, row).
#pragma once

#include <Halide.h>

namespace nearkit {

using namespace Halide;

inline const Var col("col"), row("row"), center("center"), lane("lane"), panel("panel"), limb("limb"), block("block");

inline Expr extent(const OutputImageParam& buffer, int dimension = 0) { return buffer.dim(dimension).extent(); }

/// Entry i of a list of indices below `limit`. Past its end the list repeats its last entry, so a schedule may
/// round the list up to whole tiles.
inline Expr pick(const ImageParam& list, const Expr& i, const Expr& limit) {
  return clamp(list(min(i, extent(list) - 1)), 0, limit - 1);
}

inline Expr f32(const Expr& e) { return cast<float>(e); }
inline Expr f64(const Expr& e) { return cast<double>(e); }

/// As cast. Halide would emulate bfloat16, which is only the upper half of a float32.
inline Expr widened(const Type& type, const Expr& x) {
  return cast(type, x.type().is_bfloat() ? reinterpret<float>(cast<uint32_t>(reinterpret<uint16_t>(x)) << 16) : x);
}

/// For a float32 below 2^22 in magnitude. Adding 1.5 * 2^23 rounds it to an integer and leaves that in the low bits, on
/// every instruction set.
inline Expr nearest_integer(const Expr& x) {
  const Expr magic = 0x1.8p23f;
  return reinterpret<int32_t>(x + magic) - reinterpret<int32_t>(magic);
}

/// 2^exponent as a float64 constant.
inline Expr power_of_two(int exponent) { return Expr(std::ldexp(1.0, exponent)); }

/// The bits of |x| as a signed integer. They are ordered as the magnitudes are, with infinity and NaN on top.
inline Expr magnitude_bits(const Expr& x) {
  const Type bits = Int(x.type().bits());
  return reinterpret(bits, x) & bits.max();
}

/// A device fits many problems at once as a stack: their rows follow each other in equal runs, as do their centers, and
/// labels count through all of them. A single fit is a stack of one.
inline const Var problem("problem");

/// `total` rows or centers, in equal runs.
struct Runs {
  Expr total, problems;
  Expr each = max(total / problems, 1);

  [[nodiscard]] Expr problem_of(const Expr& i) const { return unsafe_promise_clamped(i / each, 0, problems - 1); }
};

}  // namespace nearkit
