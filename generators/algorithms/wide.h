// Fused distance and argmin by dot products, for float32 or 8-bit rows that lie row after row.
#pragma once

#include "algorithms/screen.h"

namespace nearkit::algorithms {

/// Only the rows in `index` take part. Centers are packed in panels as centers(lane * depth + col % depth,
/// col / depth, panel), so that one load feeds one multiply instruction. center_norms holds (1 - slack) |c|^2.
///
/// An 8-bit row is row_steps * its integers, and lies within row_residuals of the true row. A center's integers
/// multiply with it to center_offsets more than they would with the origin at 0, and center_steps holds -2 * its
/// step. Counted in its own steps, no center is longer than `largest_norm` or further than `largest_residual` from the
/// true one.
struct WideInputs {
  ImageParam rows, index, row_norms, row_steps, row_residuals;
  ImageParam centers, center_norms, center_steps, center_offsets;
  Expr largest_norm, largest_residual, slack, margin;
  int panel_size, depth;
  /// Multiplies by the centers' bytes plus 128, and takes that off again. Arm's dot product needs two unsigned bytes.
  bool same_sign;
};

/// score(lane, panel, row) orders the centers for a row. For 8-bit rows, terms(row) is the row's step, and a bound
/// on the error of x.c in steps of the center. The score takes that error in the center's favour.
struct WideScores {
  WideInputs in;
  Func picked{"picked"}, terms{"terms"}, operand{"operand"}, row_sum{"row_sum"}, dot{"dot"}, score{"score"};
  RDom cols, row_cols;

  [[nodiscard]] bool bytes() const { return !in.rows.type().is_float(); }
  [[nodiscard]] Expr source() const { return unsafe_promise_clamped(picked(row), 0, extent(in.rows, 1) - 1); }

  [[nodiscard]] Expr lower(const Expr& value) const {
    return lower_distance(lower_square(value, in.row_norms(source()), in.slack), in.margin);
  }

  [[nodiscard]] Expr upper(const Expr& value, const Expr& position) const {
    const Expr at = clamp(position, 0, extent(in.center_norms) - 1);
    const Expr worst = bytes() ? value - 2 * in.center_steps(at) * terms(row)[1] : value;
    return upper_distance(upper_square(worst, in.row_norms(source()), in.center_norms(at), in.slack), in.margin);
  }
};

inline WideScores wide_scores(const WideInputs& in) {
  WideScores s{.in = in,
               .cols = RDom(0, in.depth, 0, extent(in.centers, 1)),
               .row_cols = RDom(0, in.depth * extent(in.centers, 1))};
  const Expr position = panel * in.panel_size + lane;
  s.picked(row) = pick(in.index, row, extent(in.rows, 1));
  const Expr x = in.rows(unsafe_promise_clamped(col, 0, in.depth * extent(in.centers, 1) - 1), s.source());
  s.operand(col, row) = in.centers.type() == Int(16) ? cast<int16_t>(x) : x;
  Expr start = s.bytes() ? -in.center_offsets(position) : 0.0f;
  Expr c = in.centers(lane * in.depth + s.cols.x, s.cols.y, panel);
  if (in.same_sign) {
    s.row_sum(row) += cast<uint32_t>(s.operand(s.row_cols, row));
    start = cast<uint32_t>(start) - 128 * s.row_sum(row);
    c = cast<uint8_t>(c) ^ cast<uint8_t>(128);
  }
  s.dot(lane, panel, row) = start;
  s.dot(lane, panel, row) += cast(start.type(), s.operand(s.cols.y * in.depth + s.cols.x, row)) * cast(start.type(), c);

  const Expr dot = f32(cast(s.bytes() ? Int(32) : Float(32), s.dot(lane, panel, row)));
  if (s.bytes()) {
    s.terms(row) = {in.row_steps(s.source()), in.row_residuals(s.source()) * in.largest_norm +
                                                  sqrt(in.row_norms(s.source())) * in.largest_residual};
    s.score(lane, panel, row) =
        in.center_norms(position) + in.center_steps(position) * (dot * s.terms(row)[0] + s.terms(row)[1]);
  } else {
    s.score(lane, panel, row) = in.center_norms(position) + dot * -2;
  }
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

/// Every score, under a tournament that lets the k lowest be found without reading them all: minima(lane, row) is
/// the lowest score of a lane over the panels, and lowest(row) the lowest of those.
struct RankedScores {
  WideScores scores;
  Func all{"all"}, minima{"minima"}, across{"across"}, lowest{"lowest"};
  RDom panels, lanes;
};

inline RankedScores ranked_scores(const WideInputs& in) {
  RankedScores s{.scores = wide_scores(in), .panels = RDom(0, extent(in.centers, 2)), .lanes = RDom(0, in.panel_size)};
  // Both are updates over the panels, so that a schedule can put them in one loop. For that, Halide must take the
  // panels' order to matter in both, which the needless `min` sees to.
  s.all(lane, panel, row) = undef<float>();
  s.all(lane, min(s.panels, extent(in.centers, 2) - 1), row) = s.scores.score(lane, s.panels, row);
  s.minima(lane, row) = far();
  s.minima(lane, row) = min(s.minima(lane, row), s.scores.score(lane, s.panels, row));
  s.across(row) = far();
  s.across(row) = min(s.across(row), s.minima(s.lanes, row));
  s.lowest(row) = s.across(row);
  return s;
}

/// Bit p of marks(lane, row) says whether that lane of panel p has a score within the row's limit. lanes(row)
/// has a bit for each lane with a mark.
struct MarkedScores {
  WideScores scores;
  Func marks{"marks"}, across{"across"}, lanes{"lanes"};
  RDom panels, lane_range;
};

inline MarkedScores marked_scores(const WideInputs& in, const ImageParam& limits) {
  MarkedScores s{
      .scores = wide_scores(in), .panels = RDom(0, extent(in.centers, 2)), .lane_range = RDom(0, in.panel_size)};
  const Expr within = s.scores.score(lane, s.panels, row) <= limits(min(row, extent(limits) - 1));
  const Expr bit = cast<uint32_t>(1) << cast<uint32_t>(s.panels);
  s.marks(lane, row) = cast<uint32_t>(0);
  s.marks(lane, row) = s.marks(lane, row) | select(within, bit, 0);
  s.across(row) += select(s.marks(s.lane_range, row) != 0, cast<uint64_t>(1) << cast<uint64_t>(s.lane_range), 0);
  s.lanes(row) = s.across(row);
  return s;
}

/// minima(col) is the lowest of scores(col, row) + offsets(row) over the rows.
struct ColumnMinima {
  Func running{"running"}, minima{"minima"};
  RDom rows;
};

inline ColumnMinima column_minima(const ImageParam& scores, const ImageParam& offsets) {
  ColumnMinima s{.rows = RDom(0, extent(offsets))};
  s.running(col) = far();
  s.running(col) = min(s.running(col), scores(col, s.rows) + offsets(s.rows));
  s.minima(col) = s.running(col);
  return s;
}

}  // namespace nearkit::algorithms
