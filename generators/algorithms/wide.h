// Fused distance and argmin by dot products, for float32 or 8-bit rows that lie row after row.
#pragma once

#include "algorithms/screen.h"

namespace nearkit::algorithms {

/// Only the rows in `index` take part. Centers are packed in panels as centers(lane * depth + col % depth,
/// col / depth, panel), so that one load feeds one multiply instruction. center_norms holds (1 - slack) |c|^2.
/// For 8-bit rows, x.c is row_steps * center_steps * (the integer product - center_offsets), and the true row is
/// within row_residuals of the 8-bit one. The centers' residuals are part of `margin`.
struct WideInputs {
  ImageParam rows, index, row_norms, row_steps, row_residuals;
  ImageParam centers, center_norms, center_steps, center_offsets;
  Expr slack, margin;
  int panel_size, depth;
};

/// score(lane, panel, row) orders the centers for a row.
struct WideScores {
  WideInputs in;
  Func picked{"picked"}, operand{"operand"}, dot{"dot"}, score{"score"};
  RDom cols;

  [[nodiscard]] bool bytes() const { return !in.rows.type().is_float(); }
  [[nodiscard]] Expr source() const { return pick(in.index, row, extent(in.rows, 1)); }
  [[nodiscard]] Expr error() const { return bytes() ? in.row_residuals(source()) + in.margin : in.margin; }

  [[nodiscard]] Expr lower(const Expr& value) const {
    return lower_distance(lower_square(value, in.row_norms(source()), in.slack), error());
  }

  [[nodiscard]] Expr upper(const Expr& value, const Expr& position) const {
    const Expr center_norm = in.center_norms(clamp(position, 0, extent(in.center_norms) - 1));
    return upper_distance(upper_square(value, in.row_norms(source()), center_norm, in.slack), error());
  }
};

inline WideScores wide_scores(const WideInputs& in) {
  WideScores s{.in = in, .cols = RDom(0, in.depth, 0, extent(in.centers, 1))};
  const Type sum = s.bytes() ? Int(32) : Float(32);
  s.picked(row) = s.source();
  const Expr x = in.rows(col, unsafe_promise_clamped(s.picked(row), 0, extent(in.rows, 1) - 1));
  s.operand(col, row) = in.centers.type() == Int(16) ? cast<int16_t>(x) : x;
  s.dot(lane, panel, row) += cast(sum, s.operand(s.cols.y * in.depth + s.cols.x, row)) *
                             cast(sum, in.centers(lane * in.depth + s.cols.x, s.cols.y, panel));

  const Expr position = panel * in.panel_size + lane, dot = s.dot(lane, panel, row);
  const Expr twice_product =
      s.bytes() ? f32(dot - in.center_offsets(position)) * in.center_steps(position) * (2 * in.row_steps(s.source()))
                : 2 * dot;
  s.score(lane, panel, row) = in.center_norms(position) - twice_product;
  return s;
}

/// nearest(row) is as in NearestNarrow. Each of `lanes` lanes keeps the top two of its own share of the centers,
/// and then the lanes are compared.
struct NearestWide {
  WideScores scores;
  Func top{"top"}, lowest{"lowest"}, first{"first"}, second{"second"}, nearest{"nearest"};
  RDom centers, lanes;
};

inline NearestWide nearest_wide(const WideInputs& in, int lanes) {
  NearestWide s{.scores = wide_scores(in),
                .centers = RDom(0, in.panel_size / lanes, 0, extent(in.centers, 2)),
                .lanes = RDom(0, lanes)};
  const Expr in_panel = s.centers.x * lanes + lane;
  s.top(lane, row) = no_scores();
  s.top(lane, row) =
      with_score(s.top(lane, row), s.scores.score(in_panel, s.centers.y, row), s.centers.y * in.panel_size + in_panel);

  const FuncRef top = s.top(s.lanes, row);
  s.lowest(row) = far();
  s.lowest(row) = min(s.lowest(row), top[0]);
  s.first(row) = Int(32).max();
  s.first(row) = min(s.first(row), select(top[0] == s.lowest(row), top[2], Int(32).max()));
  s.second(row) = far();
  s.second(row) = min(s.second(row), select(top[2] == s.first(row), top[1], top[0]));

  s.nearest(row) = {s.first(row), s.scores.upper(s.lowest(row), s.first(row)), s.scores.lower(s.lowest(row)),
                    s.scores.lower(s.second(row))};
  return s;
}

}  // namespace nearkit::algorithms
