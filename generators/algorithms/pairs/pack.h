// Rows and centers in 8 bits, in the order in which a warp loads the operands of its tensor cores.
#pragma once

#include "algorithms/pairs/quads.h"
#include "algorithms/prepare.h"
#include "algorithms/screen.h"

namespace nearkit::algorithms {

/// Columns are padded to whole slabs, and both rows and centers to whole panels. Of the four lanes that share a row,
/// each has kLaneCenters of a panel's centers, and a quarter of a slab's words.
constexpr int kSlabCols = 64, kSlabWords = kSlabCols / kQuad, kPanelCenters = 64, kLaneCenters = 16;

/// Where a word of four columns lies: at (word, slab, group) of its array.
struct WordPlace {
  Expr word, group;
};

/// A group is two octets of rows. It has two halves of 32 lanes, and a lane has two words of a row in each octet.
constexpr int kRowGroupWords = 16 * kSlabWords;
inline WordPlace row_word(const Expr& word, const Expr& member, const Expr& octet) {
  return {(word / 2 % 2 * 32 + member * 4 + word / 4) * 4 + word % 2 * 2 + octet % 2, octet / 2};
}

/// A group is a panel. It goes by eights of centers, which have two of each lane's, one center after another.
constexpr int kCenterGroupWords = kPanelCenters * kSlabWords;
inline WordPlace center_word(const Expr& word, const Expr& in_lane, const Expr& quarter, const Expr& which_panel) {
  return {(in_lane / 2 * 8 + quarter * 2 + in_lane % 2) * kSlabWords + word, which_panel};
}

/// terms(row, kNorm) is (1 - slack) |x|^2. The integers times the step lie within the residual of the row.
enum PackedTerm { kNorm, kStep, kResidual, kPackedTerms };

/// A row is at most this many steps long before it is rounded, so that no dot product reaches 2^22.
constexpr float kLongestInSteps = 1950;

/// An upper bound on |x|, from its kNorm.
inline Expr packed_length(const Expr& norm, const Expr& slack) { return sqrt(norm) * (1 + 0x1p-18f + 2 * slack); }

/// Padding is zero, and its norm keeps it from ever being near. Each problem's centers begin a panel.
struct PackedRows {
  Func step{"step"}, terms{"terms"}, words{"words"};
  QuadReduction sizes, errors;
  RDom places;  // x is the word of a slab, y the slab and z the row.
  Expr padded;
};

inline PackedRows pack_rows(const ImageParam& rows, const Expr& slack, int lanes, const std::optional<Expr>& problems) {
  PackedRows s;
  const Expr cols = extent(rows), count = extent(rows, 1), each = problems ? count / *problems : count;
  const Expr run = (each + kPanelCenters - 1) / kPanelCenters * kPanelCenters;
  s.padded = run * problems.value_or(1);
  const auto is_real = [&](const Expr& i) { return (problems ? i % run : i) < each; };
  const auto source = [&](const Expr& i) { return clamp(problems ? i / run * each + i % run : i, 0, count - 1); };
  const auto x = [&](const Expr& j) { return rows(j, source(row)); };
  s.sizes = reduce_quads(
      {{[&](const Expr& j) { return abs(x(j)); }, true}, {[&](const Expr& j) { return x(j) * x(j); }}}, cols, lanes);
  const Expr norm = s.sizes.totals[1];
  s.step(row) = max(s.sizes.totals[0] / 127, sqrt(norm) / kLongestInSteps, kLeastStep);
  const auto squared_error = [&](const Expr& j) {
    const Expr error = x(j) - f32(nearest_integer(x(j) * (1 / s.step(row)))) * s.step(row);
    return error * error;
  };
  s.errors = reduce_quads({{squared_error}}, cols, lanes);
  const Expr residual = residual_bound(s.errors.totals[0], cols, s.step(row));
  s.terms(row, col) = mux(col, {select(is_real(row), norm * (1 - slack), far()), select(is_real(row), s.step(row), 0),
                                select(is_real(row), residual, 0)});

  s.places = RDom(0, kSlabWords, 0, (cols + kSlabCols - 1) / kSlabCols, 0, s.padded);
  const Expr i = s.places.z, quad = s.places.y * kSlabWords + s.places.x;
  Expr word = 0;
  for (int byte = 0; byte < kQuad; ++byte) {
    const Expr value = rows(min(quad, cols / kQuad - 1) * kQuad + byte, source(i));
    word = word | (nearest_integer(value * (1 / max(s.terms(i, int{kStep}), kLeastStep))) & 0xff) << 8 * byte;
  }
  const WordPlace place =
      problems ? center_word(s.places.x, i % kLaneCenters, i % kPanelCenters / kLaneCenters, i / kPanelCenters)
               : row_word(s.places.x, i % 8, i / 8);
  s.words(col, panel, block) = undef<int32_t>();
  s.words(place.word, s.places.y, place.group) = select(is_real(i) && quad < cols / kQuad, word, 0);
  return s;
}

/// extremes(0) and extremes(1) are the most that any center's integers and residual measure, in its own steps.
struct PackedExtremes {
  Func share{"share"}, extremes{"extremes"};
  RDom turns, lanes;
};

inline PackedExtremes packed_extremes(const Func& terms, const Expr& count, const Expr& slack, int lanes) {
  PackedExtremes s{.turns = RDom(0, (count + lanes - 1) / lanes), .lanes = RDom(0, lanes)};
  const auto term = [&](int which) { return terms(min(s.turns * lanes + lane, count - 1), which); };
  const Expr size = select(col == 0, packed_length(term(kNorm), slack), 0) + term(kResidual);
  s.share(lane, col) = 0.0f;
  s.share(lane, col) = max(s.share(lane, col), select(term(kStep) > 0, size / max(term(kStep), kLeastStep), 0));
  s.extremes(col) = maximum(s.share(s.lanes, col));
  return s;
}

}  // namespace nearkit::algorithms
