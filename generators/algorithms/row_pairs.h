// Sums and maxima along the rows of two matrices of one shape, whose values may be infinite.
#pragma once

#include <functional>
#include <vector>

#include "algorithms/exponential.h"

namespace nearkit::algorithms {

/// The type that the KL kernels compute in: float32 for the 16-bit types.
inline Type working_type(const Type& type) { return Float(std::max(type.bits(), 32)); }

/// A row is taken `lanes` columns at a step. With several lanes, its last 1 to `lanes` columns are rest(lane, row)
/// instead, where minus infinity fills the lanes that are left.
struct RowPairs {
  ImageParam first, second;
  int lanes;
  Type type = working_type(first.type());
  Expr cols = extent(first), steps = lanes == 1 ? cols : (cols - 1) / lanes;
  Func rest{"rest"};

  RowPairs(ImageParam x, ImageParam y, int step_lanes) : first(std::move(x)), second(std::move(y)), lanes(step_lanes) {
    // The select lets a schedule load the last columns of a wide row as one vector.
    const Expr last = cols - lanes + lane;
    const Tuple values =
        lanes == 1 ? Tuple(cast(type, 0), cast(type, 0)) : at(select(cols >= lanes, last, max(last, 0)));
    const Expr taken = lanes == 1 ? Internal::const_true() : last < steps * lanes;
    rest(lane, row) = {ieee::choose(taken, -kInfinity, values[0]), ieee::choose(taken, -kInfinity, values[1])};
  }

  [[nodiscard]] Tuple step(const Expr& index) const { return at(index * lanes + lane); }

  /// Whether a value is minus infinity. LLVM is told that a widened float16 is finite, and would fold the plain test.
  [[nodiscard]] Expr is_absent(const Expr& x) const {
    return first.type() == Float(16) ? x < -1e30F : ieee::is(x, -kInfinity);
  }

 private:
  [[nodiscard]] Tuple at(const Expr& column) const {
    const Expr inside = unsafe_promise_clamped(column, 0, cols - 1);
    return {widened(type, first(inside, row)), widened(type, second(inside, row))};
  }
};

/// shares(lane, row) is what one lane has gathered, and total(row) joins the lanes.
struct RowFold {
  Func shares{"shares"}, total{"total"};
  RDom along, across;
};

/// The largest finite value of each matrix, or the lowest number of the type.
inline RowFold row_maxima(const RowPairs& in) {
  RowFold s{.along = RDom(0, in.steps), .across = RDom(0, in.lanes)};
  const Expr lowest = ieee::constant(
      in.type, in.type == Float(32) ? std::numeric_limits<float>::lowest() : std::numeric_limits<double>::lowest());
  const auto larger = [](const Tuple& a, const Tuple& b) {
    return Tuple(ieee::larger(a[0], b[0]), ieee::larger(a[1], b[1]));
  };
  s.shares(lane, row) = larger(Tuple(in.rest(lane, row)), {lowest, lowest});
  s.shares(lane, row) = larger(in.step(s.along), Tuple(s.shares(lane, row)));
  s.total(row) = {lowest, lowest};
  s.total(row) = {max(s.total(row)[0], s.shares(s.across, row)[0]), max(s.total(row)[1], s.shares(s.across, row)[1])};
  return s;
}

/// A lane adds this many terms in the working type before it adds them to its float64 share. It is part of the error
/// bound, and not a tuning choice.
constexpr int kChainLength = 8;

struct RowSums : RowFold {
  Func chain{"chain"};  // (lane, block, row): the terms of kChainLength steps, and last the watch.
  RDom links{0, kChainLength};

  [[nodiscard]] Expr sum(int i) const { return total.outputs() == 1 ? Expr(total(row)) : Expr(total(row)[i]); }
};

/// The addends of one column. They are 0 where both values are minus infinity.
using Terms = std::function<std::vector<Expr>(const Expr&, const Expr&)>;

/// If `watched`, the first sum is NaN for a row that holds NaN or plus infinity. The watch starts at minus infinity and
/// has every value added to it, and only those two can move it.
inline RowSums row_sums(const RowPairs& in, const Terms& terms, bool watched) {
  using namespace ieee;
  RowSums s{{.along = RDom(0, (in.steps + kChainLength - 1) / kChainLength), .across = RDom(0, in.lanes)}};
  const auto parts = [](const FuncRef& ref) {
    return ref.size() == 1 ? std::vector{Expr(ref)} : Tuple(ref).as_vector();
  };
  const auto extended = [&](std::vector<Expr> chain, const Tuple& values) {
    const std::vector<Expr> addends = terms(values[0], values[1]);
    for (size_t i = 0; i < addends.size(); ++i) chain[i] = add(chain[i], addends[i]);
    chain.back() = add(add(chain.back(), values[0]), values[1]);
    return chain;
  };
  const auto widened = [&](std::vector<Expr> chain) {
    if (watched) chain[0] = reinterpret(in.type, bits(chain[0]) | select(is(chain.back(), -kInfinity), 0, -1));
    chain.pop_back();
    for (Expr& sum : chain) sum = f64(sum);
    return chain;
  };
  const auto joined = [](std::vector<Expr> sums, const std::vector<Expr>& more) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] = sums[i] + more[i];
    return Tuple(sums);
  };

  const Tuple rest(in.rest(lane, row));
  const std::vector<Expr> zeros(terms(rest[0], rest[1]).size(), f64(0));
  std::vector<Expr> empty(zeros.size(), cast(in.type, 0));
  empty.push_back(constant(in.type, -kInfinity));

  const Expr step = block * kChainLength + s.links;
  s.links.where(step < in.steps);
  s.chain(lane, block, row) = Tuple(empty);
  s.chain(lane, block, row) = Tuple(extended(parts(s.chain(lane, block, row)), in.step(step)));
  s.shares(lane, row) = Tuple(in.lanes == 1 ? zeros : widened(extended(empty, rest)));
  s.shares(lane, row) = joined(parts(s.shares(lane, row)), widened(parts(s.chain(lane, s.along, row))));
  s.total(row) = Tuple(zeros);
  s.total(row) = joined(parts(s.total(row)), parts(s.shares(s.across, row)));
  return s;
}

}  // namespace nearkit::algorithms
