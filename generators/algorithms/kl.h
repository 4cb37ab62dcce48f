// KL divergence of rows x from rows y. docs/internals/proofs.md derives the error bounds. A float32 kernel that meets a
// term too large for it returns a sum that is not finite, and the driver then turns to float64.
#pragma once

#include "algorithms/row_pairs.h"

namespace nearkit::algorithms {

/// float32 terms are lifted by these powers of two, since a probability below 2^-126 still counts beside a difference
/// of up to 2^128. The gradient's is the lower, so that it is finite wherever the sums were.
constexpr int kPlainLift = 120, kLogitLift = 64, kGradientLift = 60;

inline Expr limited(const Expr& difference, const Expr& clip) {
  return ieee::smaller(ieee::larger(difference, ieee::sub(cast(clip.type(), 0), clip)), clip);
}

inline Expr is_clipped(const Expr& difference, const Expr& clip) {
  return magnitude_bits(difference) > ieee::bits(clip);
}

struct KlSums {
  RowSums sums;
  Func result{"result"};
};

/// result(row) = the sum of exp(x) * limited(x - y), in which x = minus infinity gives 0.
inline KlSums kl_sums(const RowPairs& in, const Expr& clip) {
  using namespace ieee;
  const auto terms = [&](const Expr& x, const Expr& y) {
    return std::vector{times_exp(x, limited(choose(in.is_absent(x), 0, sub(x, y)), cast(in.type, clip)), kPlainLift)};
  };
  KlSums s{row_sums(in, terms, true)};
  s.result(row) = mul(s.sums.sum(0), Expr(unlift(in.type, kPlainLift)));
  return s;
}

struct Normalizers : KlSums {
  RowFold tops;
  Func top;  // In float64, like the shares beside which a GPU keeps it: Halide misjudges a block of mixed types.
};

/// result(row) = {the top of x, the top of y, the sum of exp(x - top), the same for y}. Where the sums are close, the
/// second is the first plus the sum of the differences, so that their ratio keeps its digits as the rows converge.
inline Normalizers kl_normalizers(const RowPairs& in) {
  using namespace ieee;
  const RowFold tops = row_maxima(in);
  Func top("top");
  top(row) = {f64(tops.total(row)[0]), f64(tops.total(row)[1])};
  const auto terms = [&](const Expr& x, const Expr& y) {
    const Expr u = sub(x, cast(in.type, top(row)[0])), v = sub(y, cast(in.type, top(row)[1])), step = sub(v, u);
    const int lift = in.type == Float(32) ? kLogitLift : 0;
    const Expr a = lifted_exp(u, lift), b = lifted_exp(v, lift);
    return std::vector{a, b, choose(is_clipped(step, constant(in.type, 0.25)), sub(b, a), mul(a, small_expm1(step)))};
  };
  Normalizers s{{row_sums(in, terms, false)}, tops, top};
  const Expr unit(unlift(in.type, kLogitLift)), first = s.sums.sum(0), more = s.sums.sum(2);
  s.result(row) = {top(row)[0], top(row)[1], first * unit,
                   select(2 * abs(more) < first, first + more, s.sums.sum(1)) * unit};
  return s;
}

/// With u = x - shifts(row, 0) and v = y - shifts(row, 1), logp - logq is u - v - shifts(row, 2).
struct Shifted {
  Expr u, v, difference;

  Shifted(const Expr& x, const Expr& y, const std::function<Expr(int)>& shift)
      : u(ieee::sub(x, shift(0))), v(ieee::sub(y, shift(1))), difference(ieee::sub(ieee::sub(u, v), shift(2))) {}
};

/// result(row) = {the sum of exp(u) * limited(difference), the sum of exp(u) where the difference is clipped}.
inline KlSums kl_logit_sums(const RowPairs& in, const ImageParam& shifts, const Expr& clip) {
  using namespace ieee;
  const auto terms = [&](const Expr& x, const Expr& y) {
    const Shifted at(x, y, [&](int i) { return cast(in.type, shifts(row, i)); });
    const Expr limit = cast(in.type, clip), difference = choose(in.is_absent(x), 0, at.difference);
    return std::vector{times_exp(at.u, limited(difference, limit), kLogitLift),
                       choose(!is_clipped(difference, limit), 0, times_exp(at.u, cast(in.type, 1), kLogitLift))};
  };
  KlSums s{row_sums(in, terms, true)};
  const Expr unit(unlift(in.type, kLogitLift));
  s.result(row) = {mul(s.sums.sum(0), unit), mul(s.sums.sum(1), unit)};
  return s;
}

/// exp(u) * (slope * (limited(difference) - clipped) + offset) - exp(v) * pull * (1 - clipped), where `clipped` is 0 or
/// 1. factors(row, 0 to 5) holds the three shifts, slope, offset and pull, and its last row serves all later rows.
/// A part whose factors are 0 is 0 whatever the values, and so is the second part unless `pulls`.
inline Expr kl_gradient(const Expr& x, const Expr& y, const ImageParam& factors, const Expr& clip, const Expr& pulls) {
  using namespace ieee;
  const Type type = x.type();
  const auto factor = [&](int i) { return cast(type, factors(min(row, extent(factors) - 1), i)); };
  const Shifted at(x, y, factor);
  const Expr limit = cast(type, clip), clipped = is_clipped(at.difference, limit), zero = cast(type, 0);
  const Expr slope = factor(3), offset = factor(4), pull = factor(5);
  const Expr level = magnitude_bits(slope) == 0;

  const Expr rise = choose(level, 0, mul(slope, sub(limited(at.difference, limit), choose(clipped, 1, zero))));
  const Expr own = choose(is(x, -kInfinity) || (level && magnitude_bits(offset) == 0), 0,
                          times_exp(at.u, add(rise, offset), kGradientLift));
  const Expr other = choose(clipped || magnitude_bits(pull) == 0, 0, times_exp(at.v, pull, kGradientLift));
  return mul(choose(pulls, sub(own, other), own), constant(type, unlift(type, kGradientLift)));
}

}  // namespace nearkit::algorithms
