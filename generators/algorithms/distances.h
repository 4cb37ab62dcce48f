// The float64 distances that define every result. No operation here may be fused or reordered.
#pragma once

#include <functional>
#include <vector>

#include "algorithms/common.h"

namespace nearkit::algorithms {

/// Sums over columns in the documented order. Column j joins partial sum j % lanes, from left to right. Then the
/// upper half of the partial sums is added to the lower half until one is left.
struct OrderedSums {
  Func whole{"whole"};      // (lane, ...): the partial sums over whole steps of `lanes` columns.
  Func partial{"partial"};  // The same with the columns that are left over.
  RDom steps;
  Expr cols;
  int lanes = 1;
  std::vector<Expr> totals;  // One for each term.
};

/// `terms` gives the addends of one column, as expressions in `args`. Where the sums are not `wanted`, they mean
/// nothing.
inline OrderedSums ordered_sums(const std::function<std::vector<Expr>(const Expr&)>& terms, const Expr& cols, int lanes,
                                const std::vector<Var>& args, const Expr& wanted = {}) {
  OrderedSums s{.steps = RDom(0, cols / lanes), .cols = cols, .lanes = lanes, .totals = {}};
  if (wanted.defined()) s.steps.where(wanted);
  const auto at = [&](const Func& f, const Expr& which) {
    std::vector<Expr> site{which};
    site.insert(site.end(), args.begin(), args.end());
    return f(site);
  };
  const auto element = [](const FuncRef& ref, size_t i) { return ref.size() == 1 ? Expr(ref) : Expr(ref[int(i)]); };

  const Expr left_over = cols / lanes * lanes + lane;
  std::vector<Expr> step = terms(s.steps * lanes + lane), rest = terms(min(left_over, cols - 1));
  at(s.whole, lane) = Tuple(std::vector<Expr>(step.size(), f64(0)));
  for (size_t i = 0; i < step.size(); ++i) step[i] = strict_float(element(at(s.whole, lane), i) + step[i]);
  at(s.whole, lane) = Tuple(step);
  for (size_t i = 0; i < rest.size(); ++i) {
    const Expr sum = element(at(s.whole, lane), i);
    rest[i] = lanes == 1 ? sum : select(cols % lanes != 0 && left_over < cols, strict_float(sum + rest[i]), sum);
  }
  at(s.partial, lane) = Tuple(rest);

  for (size_t i = 0; i < step.size(); ++i) {
    std::vector<Expr> parts(lanes);
    for (int l = 0; l < lanes; ++l) parts[l] = element(at(s.partial, l), i);
    for (int half = lanes / 2; half > 0; half /= 2) {
      for (int l = 0; l < half; ++l) parts[l] = strict_float(parts[l] + parts[l + half]);
    }
    s.totals.push_back(parts[0]);
  }
  return s;
}

inline Expr squared_difference(const Expr& x, const Expr& c) { return strict_float((f64(x) - c) * (f64(x) - c)); }

/// distance(i) is that between row row_index(i) and center center_index(i).
struct PairDistances {
  Func pair{"pair"}, distance{"distance"};
  OrderedSums sums;
};

struct PairInputs {
  ImageParam rows, row_index, centers, center_index;
  int lanes;
  Expr wanted{};  // All pairs are, unless this is defined.
};

inline PairDistances pair_sums(const PairInputs& in,
                               const std::function<std::vector<Expr>(const Expr&, const Expr&)>& terms) {
  PairDistances s;
  s.pair(row) = {pick(in.row_index, row, extent(in.rows, 1)), pick(in.center_index, row, extent(in.centers, 1))};
  const auto column = [&](const Expr& j) {
    return terms(f64(in.rows(j, unsafe_promise_clamped(s.pair(row)[0], 0, extent(in.rows, 1) - 1))),
                 in.centers(j, unsafe_promise_clamped(s.pair(row)[1], 0, extent(in.centers, 1) - 1)));
  };
  s.sums = ordered_sums(column, extent(in.rows), in.lanes, {row}, in.wanted);
  return s;
}

inline PairDistances squared_distances(const PairInputs& in) {
  PairDistances s = pair_sums(in, [](const Expr& x, const Expr& c) { return std::vector{squared_difference(x, c)}; });
  s.distance(row) = s.sums.totals[0];
  return s;
}

inline PairDistances dot_products(const PairInputs& in) {
  PairDistances s = pair_sums(in, [](const Expr& x, const Expr& c) { return std::vector{x * c}; });
  s.distance(row) = s.sums.totals[0];
  return s;
}

/// A vector's sum of squares, and the root of that.
struct Norm {
  Expr square, length;
};

/// The product of two roots need not give the square back, so equal rows are told by their sums.
inline Expr cosine_distance(const Expr& product, const Norm& x, const Norm& c) {
  const Expr distance = max(strict_float(1 - product / (x.length * c.length)), 0);
  return select(product == x.square && product == c.square, 0, distance);
}

inline PairDistances cosine_distances(const PairInputs& in) {
  PairDistances s = pair_sums(in, [](const Expr& x, const Expr& c) { return std::vector{x * c, x * x, c * c}; });
  const std::vector<Expr>& sum = s.sums.totals;
  s.distance(row) = cosine_distance(sum[0], {sum[1], sqrt(sum[1])}, {sum[2], sqrt(sum[2])});
  return s;
}

/// unit(col, row) is the row divided by length(row).
struct UnitRows {
  Func length{"length"}, unit{"unit"};
  OrderedSums sums;
};

inline UnitRows unit_rows(const ImageParam& rows) {
  UnitRows s;
  const auto square = [&](const Expr& j) { return std::vector{f64(rows(j, row)) * f64(rows(j, row))}; };
  s.sums = ordered_sums(square, extent(rows), 8, {row});
  s.length(row) = sqrt(s.sums.totals[0]);
  s.unit(col, row) = strict_float(f64(rows(col, row)) / s.length(row));
  return s;
}

}  // namespace nearkit::algorithms
