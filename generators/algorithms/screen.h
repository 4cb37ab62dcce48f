// What all screens share: the running argmin, and the step from an approximate squared distance to proven bounds
// on the true distance. docs/internals/proofs.md has the proofs.
#pragma once

#include "algorithms/common.h"

namespace nearkit::algorithms {

/// Above every score, the padding centers' included.
inline Expr far() { return 3e38f; }

/// {the lowest score, the second lowest, the position of the lowest}, before any score and after one more.
inline Tuple no_scores() { return {far(), far(), 0}; }
inline Tuple with_score(const FuncRef& top, const Expr& score, const Expr& position) {
  return {min(top[0], score), min(top[1], max(top[0], score)), select(score < top[0], position, top[2])};
}

/// Bounds on a distance, from one on the square of a distance that is within `error` of it. The factors cover
/// the roundings in these formulas, an approximate square root, and float64's own rounding.
inline Expr lower_distance(const Expr& square, const Expr& error) {
  return sqrt(max(square, 0.0f)) * (1 - 0x1p-20f) - error * (1 + 0x1p-20f);
}
inline Expr upper_distance(const Expr& square, const Expr& error) {
  return (sqrt(max(square, 0.0f)) + error) * (1 + 0x1p-20f);
}

/// The error of a distance by differences, from rounding a row of this norm and its center into the frame.
inline Expr centering_error(const Expr& norm, const Expr& margin) { return sqrt(norm) * 0x1p-22f + margin; }

/// A screen by dot products scores a center with (1 - slack) |c|^2 - 2 x.c. Rounding moves |x|^2 + |c|^2 - 2 x.c
/// by at most slack (|x|^2 + |c|^2), so these two bracket the squared distance.
inline Expr lower_square(const Expr& score, const Expr& row_norm, const Expr& slack) {
  return score + row_norm * (1 - slack);
}
inline Expr upper_square(const Expr& score, const Expr& row_norm, const Expr& center_norm, const Expr& slack) {
  return score + row_norm * (1 + slack) + center_norm * (2 * slack / (1 - slack));
}

}  // namespace nearkit::algorithms
