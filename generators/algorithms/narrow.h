// Fused distance and argmin for rows that come transposed, as columns(row, col).
#pragma once

#include "algorithms/screen.h"

namespace nearkit::algorithms {

enum class Form {
  products,    // Half the work. Centers hold -2 c, and center_norms (1 - slack) |c|^2.
  differences  // An error in proportion to the distance, however far from the origin the rows lie.
};

struct NarrowInputs {
  Func columns;
  ImageParam centers, center_norms;
  Expr slack, margin;
  Form form;
};

/// score(row, center) orders the centers for a row.
struct NarrowScores {
  NarrowInputs in;
  Func score{"score"}, norm{"norm"};
  RDom cols;

  [[nodiscard]] Expr lower(const Expr& value) const {
    if (in.form == Form::products) return lower_distance(lower_square(value, norm(row), in.slack), in.margin);
    return lower_distance(value * (1 - in.slack), centering_error(norm(row), in.margin));
  }

  [[nodiscard]] Expr upper(const Expr& value, const Expr& position) const {
    if (in.form == Form::differences)
      return upper_distance(value * (1 + in.slack), centering_error(norm(row), in.margin));
    const Expr center_norm = in.center_norms(clamp(position, 0, extent(in.center_norms) - 1));
    return upper_distance(upper_square(value, norm(row), center_norm, in.slack), in.margin);
  }
};

inline NarrowScores narrow_scores(const NarrowInputs& in) {
  NarrowScores s{.in = in, .cols = RDom(0, extent(in.centers))};
  const Expr x = in.columns(row, s.cols), c = in.centers(s.cols, center);
  s.norm(row) += x * x;
  if (in.form == Form::products) {
    s.score(row, center) = in.center_norms(center);
    s.score(row, center) += x * c;
  } else {
    s.score(row, center) += (x - c) * (x - c);
  }
  return s;
}

/// nearest(row) = {the position of the best center, an upper and a lower bound on its distance, a lower bound on
/// the distance of every other center}. The centers come in whole panels.
struct NearestNarrow {
  NarrowScores scores;
  Func top{"top"}, nearest{"nearest"};
  RDom centers;
};

inline NearestNarrow nearest_narrow(const NarrowInputs& in, int panel_size) {
  NearestNarrow s{.scores = narrow_scores(in), .centers = RDom(0, panel_size, 0, extent(in.centers, 1) / panel_size)};
  const Expr position = s.centers.y * panel_size + s.centers.x;
  s.top(row) = no_scores();
  s.top(row) = with_score(s.top(row), s.scores.score(row, position), position);
  const FuncRef top = s.top(row);
  s.nearest(row) = {top[2], s.scores.upper(top[0], top[2]), s.scores.lower(top[0]), s.scores.lower(top[1])};
  return s;
}

}  // namespace nearkit::algorithms
