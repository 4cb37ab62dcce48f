// Distance and argmin on plain rows(col, row) and centers(col, center), with no screen. The lowest index wins a tie.
#pragma once

#include <limits>

#include "algorithms/distances.h"

namespace nearkit::algorithms {

/// From direct differences, in the centers' type if that is a float and otherwise in int32. A row is
/// rows(col, site...). In float64 the sum runs from left to right unfused, which defines a narrow row's distance.
struct Argmin {
  Func label{"label"}, distance{"distance"};  // (site...)
  Func values{"values"};                      // (col, site...): the rows in the type of the arithmetic.
  Func squares{"squares"};                    // (site..., center): a sum over `cols`.
  Func best{"best"};                          // (site...): {distance, label}, a minimum over `centers`.
  Var col{}, center{};
  RDom cols{}, centers{};
};

inline Argmin argmin(const Func& rows, const Func& centers, const Expr& cols, const Expr& k,
                     const std::vector<Var>& site) {
  Argmin s{.cols = RDom(0, cols), .centers = RDom(0, k)};
  const auto at = [&](std::vector<Expr> before, const std::vector<Expr>& after) {
    before.insert(before.end(), site.begin(), site.end());
    before.insert(before.end(), after.begin(), after.end());
    return before;
  };
  const Type type = centers.type().is_float() ? centers.type() : Int(32);
  s.values(at({s.col}, {})) = cast(type, rows(at({s.col}, {})));
  const Expr x = s.values(at({s.cols}, {})), c = cast(type, centers(s.cols, s.center));
  s.squares(at({}, {s.center})) = cast(type, 0);
  const Expr sum = s.squares(at({}, {s.center}));
  s.squares(at({}, {s.center})) =
      type == Float(64) ? strict_float(sum + squared_difference(x, c)) : sum + (x - c) * (x - c);

  // The label is as wide as the distance, so that one comparison selects both.
  const Type wide = Int(type.bits());
  const Expr far = type == Float(64) ? Expr(std::numeric_limits<double>::max())
                   : type.is_float() ? Expr(std::numeric_limits<float>::max())
                                     : type.max();
  s.best(site) = {far, cast(wide, 0)};
  const Expr square = s.squares(at({}, {s.centers})), least = s.best(site)[0];
  s.best(site) = {min(square, least), select(square < least, cast(wide, s.centers), s.best(site)[1])};
  s.distance(site) = s.best(site)[0];
  s.label(site) = cast<int32_t>(s.best(site)[1]);
  return s;
}

/// A key has room for the position in a panel below its score, and fits in int32 up to this many columns.
constexpr int kBytePanelBits = 4, kBytePanel = 1 << kBytePanelBits, kMostByteCols = 2048;

/// The same result for uint8 rows and centers, from products. key(row, center) is 16 (|c|^2 - 2 x.c) + center % 16, so
/// one minimum finds a panel's best center with its position. The last center repeats to fill its panel.
struct ByteArgmin {
  Func label{"label"}, distance{"distance"};
  Func paired{"paired"}, row_norm{"row_norm"}, weights{"weights"}, center_key{"center_key"};
  Func key{"key"}, in_panel{"in_panel"}, best{"best"};
  RDom cols, entries, panels;  // `cols` goes in pairs, since two neighbouring int16 products make one instruction.
};

inline ByteArgmin byte_argmin(const Func& rows, const Func& centers, const Expr& cols, const Expr& k) {
  ByteArgmin s{.cols = RDom(0, 2, 0, (cols + 1) / 2),
               .entries = RDom(0, kBytePanel),
               .panels = RDom(0, (k + kBytePanel - 1) / kBytePanel)};
  const auto padded = [&](const Func& f, const Expr& j, const Expr& i) {
    return select(j < cols, cast<int16_t>(f(min(j, cols - 1), i)), 0);
  };
  s.paired(lane, row, col) = 4 * padded(rows, 2 * col + lane, row);
  s.weights(col, center) = -8 * padded(centers, col, min(center, k - 1));
  const Expr x = cast<int32_t>(s.paired(s.cols.x, row, s.cols.y));
  const Expr weight = cast<int32_t>(s.weights(2 * s.cols.y + s.cols.x, center));
  s.row_norm(row) += x * x;
  s.center_key(center) = center % kBytePanel;
  s.center_key(center) += weight * weight >> 2;
  s.key(row, center) = s.center_key(center);
  s.key(row, center) += x * weight;

  s.in_panel(row, panel) = Int(32).max();
  s.in_panel(row, panel) = min(s.in_panel(row, panel), s.key(row, panel * kBytePanel + s.entries));
  s.best(row) = {Int(32).max(), 0};
  const Expr found = s.in_panel(row, s.panels), score = found >> kBytePanelBits, least = s.best(row)[0];
  const Expr position = s.panels * kBytePanel + (found & (kBytePanel - 1));
  s.best(row) = {min(score, least), select(score < least, position, s.best(row)[1])};
  s.distance(row) = s.best(row)[0] + (s.row_norm(row) >> kBytePanelBits);
  s.label(row) = s.best(row)[1];
  return s;
}

/// Past its end a matrix repeats its last row, so a schedule may round it up to whole tiles.
inline Func repeating_last_row(const ImageParam& rows) {
  Func padded("padded");
  padded(col, row) = rows(col, min(likely(row), extent(rows, 1) - 1));
  return padded;
}

}  // namespace nearkit::algorithms
