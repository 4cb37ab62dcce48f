// Reductions along float32 rows whose columns are a multiple of four, in any order.
#pragma once

#include <functional>
#include <vector>

#include "algorithms/common.h"

namespace nearkit::algorithms {

/// The columns that one load takes.
constexpr int kQuad = 4;

/// Tells the compiler that each row is whole quads, and starts with one.
inline void align_quads(OutputImageParam rows) {
  rows.dim(0).set_extent(extent(rows) / kQuad * kQuad).dim(1).set_stride(rows.dim(1).stride() / kQuad * kQuad);
}

/// The lanes take a row's quads in turns. part(col, lane, row) is for one column of a lane's quads, share(lane, row)
/// for all four, and `totals` for the row.
struct QuadReduction {
  Func part{"part"}, share{"share"};
  RDom steps;
  int lanes = 1;
  std::vector<Expr> totals;
};

/// What a column brings, and how that joins the others. It is never negative.
struct QuadTerm {
  std::function<Expr(const Expr& column)> of;
  bool largest = false;  // Or else the sum.

  [[nodiscard]] Expr join(const Expr& a, const Expr& b) const { return largest ? max(a, b) : a + b; }
};

/// The totals are 0 for a row that is not `wanted`, and its columns are not read.
inline QuadReduction reduce_quads(const std::vector<QuadTerm>& terms, const Expr& cols, int lanes,
                                  const Expr& wanted = Internal::const_true()) {
  const Expr quads = cols / kQuad;
  QuadReduction s{.steps = RDom(0, (quads + lanes - 1) / lanes), .lanes = lanes, .totals = {}};
  const Expr quad = s.steps * lanes + lane;
  s.steps.where(wanted && quad < quads);
  const auto each_term = [&](const std::function<Expr(int)>& value) {
    std::vector<Expr> values(terms.size());
    for (int i = 0; i < std::ssize(terms); ++i) values[i] = value(i);
    return Tuple(values);
  };
  const auto element = [](const FuncRef& ref, int i) { return ref.size() == 1 ? Expr(ref) : Expr(ref[i]); };
  const auto joined = [&](int i, int count, const std::function<FuncRef(int)>& at) {
    Expr total = element(at(0), i);
    for (int j = 1; j < count; ++j) total = terms[i].join(total, element(at(j), i));
    return total;
  };

  const Expr column = unsafe_promise_clamped(quad, 0, quads - 1) * kQuad + col;
  s.part(col, lane, row) = each_term([](int) { return 0.0f; });
  s.part(col, lane, row) =
      each_term([&](int i) { return terms[i].join(element(s.part(col, lane, row), i), terms[i].of(column)); });
  s.share(lane, row) = each_term([&](int i) { return joined(i, kQuad, [&](int j) { return s.part(j, lane, row); }); });
  s.totals = each_term([&](int i) { return joined(i, lanes, [&](int j) { return s.share(j, row); }); }).as_vector();
  return s;
}

}  // namespace nearkit::algorithms
