// The 16-bit screen, which is nearly as tight as float32 with half the bytes and half the multiplications.
//
// A vector is its step times its integers. The step is its length over kLevels, so no product can overflow int32, and
// the error is in proportion to the length. A wider slack covers it, as docs/internals/proofs.md shows.
#pragma once

#include "algorithms/screen.h"

namespace nearkit::algorithms {

/// A little under 2^15, which leaves room for the rounding of a length and of the integers.
constexpr float kLevels = 32700;

inline Expr norm_of_step(const Expr& step) { return (step * kLevels) * (step * kLevels); }

/// pairs(col, row) holds the integers of columns 2 col and 2 col + 1, the first in its low half.
struct Int16Rows {
  Func norm{"norm"}, step{"step"}, pairs{"pairs"};
  RDom cols;
};

inline Int16Rows quantize_int16(const Func& rows, const Expr& cols) {
  Int16Rows s{.cols = RDom(0, cols)};
  s.norm(row) += rows(s.cols, row) * rows(s.cols, row);
  const Expr step = max(sqrt(s.norm(row)) / kLevels, 0x1p-64f);
  s.step(row) = {step, 1 / step};
  const auto integer = [&](const Expr& j) { return nearest_integer(rows(j, row) * s.step(row)[1]); };
  s.pairs(col, row) = (integer(2 * col) & 0xffff) | integer(2 * col + 1) << 16;
  return s;
}

/// Rows come transposed, as columns(2 row + col % 2, col / 2), so that a lane of 32 bits holds two columns of a row.
/// center_norms holds (1 - slack) |c|^2, of which none is above `largest_norm`, and center_steps -2 times the step.
struct Int16Inputs {
  ImageParam columns, row_steps, centers, center_norms, center_steps;
  Expr largest_norm, slack, margin;
};

/// score(row, center) is a lower bound on the squared distance.
struct Int16Scores {
  Int16Inputs in;
  Func norm{"norm"}, dot{"dot"}, score{"score"};
  RDom cols;

  [[nodiscard]] Expr lower(const Expr& value) const { return lower_distance(value, in.margin); }

  /// Looking up each row's center would cost as much as a short scan, so its norm is bounded by |c| <= |x| + |x - c|.
  [[nodiscard]] Expr upper(const Expr& value) const {
    const Expr gap = 2 * in.slack / (1 - in.slack), square = value + norm(row) * gap;
    return upper_distance(square + min((norm(row) + square) * (2 + 32 * in.slack), in.largest_norm) * gap, in.margin);
  }
};

inline Int16Scores int16_scores(const Int16Inputs& in) {
  Int16Scores s{.in = in, .cols = RDom(0, 2, 0, extent(in.columns, 1))};
  s.norm(row) = norm_of_step(in.row_steps(row)) * (1 - in.slack);
  s.dot(row, center) += cast<int32_t>(in.columns(2 * row + s.cols.x, s.cols.y)) *
                        cast<int32_t>(in.centers(2 * s.cols.y + s.cols.x, center));
  s.score(row, center) =
      (s.norm(row) + in.center_norms(center)) + in.center_steps(center) * (f32(s.dot(row, center)) * in.row_steps(row));
  return s;
}

/// nearest(row) is as in NearestNarrow. A key is a score's bits with the center's position in place of the lowest, so
/// the argmin needs only integer minima and maxima. Keys below 0 are out of order, but all stand for a distance of 0.
struct NearestInt16 {
  Int16Scores scores;
  Func top{"top"}, nearest{"nearest"};
  RDom centers;
};

inline NearestInt16 nearest_int16(const Int16Inputs& in, int panel_size) {
  const Expr count = extent(in.centers, 1);
  NearestInt16 s{.scores = int16_scores(in), .centers = RDom(0, panel_size, 0, count / panel_size, "centers")};
  const Expr position = s.centers.y * panel_size + s.centers.x, none = reinterpret<int32_t>(far());
  const Expr position_bits = (1 << cast<uint32_t>(32 - count_leading_zeros(count - 1))) - 1;
  const Expr key = (reinterpret<int32_t>(s.scores.score(row, position)) & ~position_bits) | position;
  s.top(row) = {none, none};
  const FuncRef top = s.top(row);
  s.top(row) = {min(top[0], key), min(top[1], max(top[0], key))};

  const auto least = [&](const Expr& of) { return reinterpret<float>(of & ~position_bits); };
  s.nearest(row) = {top[0] & position_bits, s.scores.upper(reinterpret<float>(max(top[0], 0) | position_bits)),
                    s.scores.lower(least(top[0])), s.scores.lower(least(top[1]))};
  return s;
}

/// 8-bit rows as in WideInputs, whose byte zero(col) stands for 0. They have a multiple of four columns.
struct PairBoundsInputs {
  ImageParam rows, index, row_norms, row_steps, row_residuals, zero;
  ImageParam centers, center_steps, labels;
  Expr slack, margin;
};

/// bounds(i) = {lower, upper} on the distance from row index(i) to center labels(i), whose 16 bits leave little but
/// the row's own error. The columns are summed in whole runs of `run`, and then the rest.
struct PairBounds {
  Func pair{"pair"}, dot{"dot"}, bounds{"bounds"};
  RDom runs, rest;
};

inline PairBounds pair_bounds(const PairBoundsInputs& in, int run) {
  const Expr whole = extent(in.rows) / run;
  PairBounds s{.runs = RDom(0, run, 0, whole), .rest = RDom(0, 4, 0, extent(in.rows) % run / 4)};
  s.pair(row) = {pick(in.index, row, extent(in.rows, 1)), pick(in.labels, row, extent(in.centers, 1))};
  const Expr source = unsafe_promise_clamped(s.pair(row)[0], 0, extent(in.rows, 1) - 1);
  const Expr label = unsafe_promise_clamped(s.pair(row)[1], 0, extent(in.centers, 1) - 1);
  const auto product = [&](const Expr& j) {
    return cast<int32_t>(cast<int16_t>(in.rows(j, source)) - in.zero(j)) * cast<int32_t>(in.centers(j, label));
  };
  s.dot(row) += product(s.runs.y * run + s.runs.x);
  s.dot(row) += product(whole * run + s.rest.y * 4 + s.rest.x);

  // No center's integers are longer than this.
  constexpr float kLongest = 33000;
  const Expr step = in.center_steps(label), norms = in.row_norms(source) + norm_of_step(step);
  const Expr square = norms - 2 * step * strict_float(f32(s.dot(row)) * in.row_steps(source));
  const Expr error = norms * in.slack + 2 * kLongest * step * in.row_residuals(source);
  s.bounds(row) = {lower_distance(square - error, in.margin), upper_distance(square + error, in.margin)};
  return s;
}

}  // namespace nearkit::algorithms
