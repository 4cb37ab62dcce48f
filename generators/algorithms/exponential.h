// An exponential that vectorises in both float types, and arithmetic that keeps its meaning on infinities.
#pragma once

#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "algorithms/common.h"

namespace nearkit::algorithms {

/// Halide takes floats to be finite. Each of these is one IEEE operation all the same. Unlike strict_float, they
/// leave the operands' own arithmetic free to use fused multiply-adds.
namespace ieee {

inline Expr operation(Internal::Call::IntrinsicOp op, const Expr& a, const Expr& b) {
  return Internal::Call::make(a.type(), op, {a, b}, Internal::Call::PureIntrinsic);
}

inline Expr add(const Expr& a, const Expr& b) { return operation(Internal::Call::strict_add, a, b); }
inline Expr sub(const Expr& a, const Expr& b) { return operation(Internal::Call::strict_sub, a, b); }
inline Expr mul(const Expr& a, const Expr& b) { return operation(Internal::Call::strict_mul, a, b); }
inline Expr larger(const Expr& a, const Expr& b) { return operation(Internal::Call::strict_max, a, b); }
inline Expr smaller(const Expr& a, const Expr& b) { return operation(Internal::Call::strict_min, a, b); }

inline Expr bits(const Expr& x) { return reinterpret(Int(x.type().bits()), x); }

/// A float64 goes by its bits, since Halide rounds every literal to float32 when it writes OpenCL.
inline Expr constant(const Type& type, double value) {
  return type == Float(64) ? reinterpret(type, Expr(std::bit_cast<int64_t>(value))) : Internal::make_const(type, value);
}

inline Expr is(const Expr& x, double value) { return bits(x) == bits(constant(x.type(), value)); }

inline Expr choose(const Expr& condition, const Expr& a, const Expr& b) {
  return reinterpret(a.type(), select(condition, bits(a), bits(b)));
}

inline Expr choose(const Expr& condition, double a, const Expr& b) {
  return choose(condition, constant(b.type(), a), b);
}

}  // namespace ieee

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// c[0] + c[1] x + c[2] x^2 + ...
inline Expr polynomial(const Expr& x, const std::vector<double>& c) {
  Expr sum = ieee::constant(x.type(), c.back());
  for (auto term = c.rbegin() + 1; term != c.rend(); ++term) sum = sum * x + ieee::constant(x.type(), *term);
  return sum;
}

/// 1 / first!, ..., 1 / last!, for a `first` of 0 or 1.
inline std::vector<double> inverse_factorials(int first, int last) {
  std::vector<double> c{1};
  for (int i = first + 1; i <= last; ++i) c.push_back(c.back() / i);
  return c;
}

/// exp(x) - 1 for |x| <= 1/4.
inline Expr small_expm1(const Expr& x) {
  return x * polynomial(x, inverse_factorials(1, x.type() == Float(32) ? 6 : 11));
}

/// exp(x) * 2^lift, within 4 * 2^-24 of its size in float32 and 2^-46 in float64. It is 0 where that is below
/// 2^-126.5 (2^-1022.5), and infinite from 2^127.5 (2^1023.5) on.
inline Expr lifted_exp(const Expr& x, int lift) {
  using namespace ieee;
  const Type type = x.type();
  const bool single = type == Float(32);
  const int digits = single ? 23 : 52, bias = single ? 127 : 1023;
  const double ln2 = std::log(2.0);
  const auto number = [&](double value) { return constant(type, value); };
  const Expr inside = smaller(larger(x, number(-(bias + lift) * ln2)), number((bias + 1 - lift) * ln2));

  // x = n ln 2 + r. This sum rounds n to an integer, and leaves the result's exponent field in its low bits.
  const Expr rounder = number(std::ldexp(1.5, digits) + bias + lift);
  const Expr rounded = inside * number(1 / ln2) + rounder, n = sub(rounded, rounder);
  // The high part of ln 2 is so short that its multiple is exact, so r is as good for x = -170 as for x = -1.
  const double high = single ? 0x1.63p-1 : 0x1.62e42feep-1, low = single ? ln2 - high : 0x1.a39ef35793c76p-33;
  const Expr r = sub(inside - n * number(high), n * number(low));

  // The fit with the least relative error on |r| <= 0.3467, which is 9.2e-8.
  const std::vector<double> fitted{1, 0x1.fffff6p-1, 0x1.fffdc4p-2, 0x1.555a6cp-3, 0x1.573aaep-5, 0x1.0fa7f2p-7};
  return mul(polynomial(r, single ? fitted : inverse_factorials(0, 11)), reinterpret(type, bits(rounded) << digits));
}

/// exp(x) * factor, where exp(x) by itself may be too small for the type. A float32 result is lifted by 2^lift.
/// A float64 result is not, and is +infinity whenever the factor is.
inline Expr times_exp(const Expr& x, const Expr& factor, int lift) {
  using namespace ieee;
  if (x.type() == Float(32)) return mul(lifted_exp(x, lift), factor);
  const Expr root = lifted_exp(mul(x, Expr(0.5)), 0);
  return choose(is(factor, kInfinity), factor, mul(mul(root, factor), root));
}

/// What undoes the lift of times_exp.
inline double unlift(const Type& type, int lift) { return type == Float(32) ? std::ldexp(1.0, -lift) : 1; }

}  // namespace nearkit::algorithms
