// One step of Floyd-Steinberg dithering, in integers. Row i holds the pixel at x = step - 2 i of line i, so all
// that a pixel needs from its own line and the line above comes from the three steps before.
#pragma once

#include <array>

#include "algorithms/common.h"

namespace nearkit::algorithms {

/// A score has room for the position in a panel below it.
constexpr int kDiffusionPanelBits = 5, kDiffusionPanel = 1 << kDiffusionPanelBits;

/// A point is four int16 within +-2047, packed in an int64 from its low end. The fourth is 0 for an opaque colour,
/// and `clear` for a clear one, which passes no error on.
///
/// `points` and `errors` are rings of four steps, points(row + 1, step % 4) and errors(row + 1, col, step % 4).
/// Their first rows belong to the line above the first.
///
/// The palette comes in whole panels, the opaque ones from `first_opaque` on, and an opaque pixel takes only those.
/// For its entry c, weights(col, c) is -16 * the point, and norms(c) is 32 * its squared length + c % 32.
///
/// Of the error that reaches it a pixel takes strongest - slope * roughness / 256, in 256ths, and at most `limit`
/// in a coordinate. It takes none where that share is negative, or where the squares of what it would take add up to
/// less than `least`. Roughness is its L1 distance to the pixels left of and above it.
struct DiffusionInputs {
  ImageParam points, errors;
  Expr step;
  ImageParam palette, weights, norms;
  Expr first_opaque, clear, strongest, slope, least, limit;
};

/// chosen(row) = {the entry nearest to the pixel plus that error, the first on a tie; the four errors that remain}.
struct Diffusion {
  Func wanted{"wanted"}, paired{"paired"}, score{"score"}, in_panel{"in_panel"}, best{"best"}, chosen{"chosen"};
  RDom cols, entries, panels;
};

/// Bits are dropped while unsigned, since Halide takes it that an int32 never overflows.
inline Expr coordinate(const Expr& point, int c) {
  const Expr pair = cast<uint32_t>(reinterpret<uint64_t>(point) >> (c / 2 * 32));
  return reinterpret<int32_t>(pair << (c % 2 == 0 ? 16 : 0)) >> 16;
}

inline Tuple with_incoming_error(const DiffusionInputs& in) {
  const auto slot = [&](int steps_ago) { return (in.step - steps_ago) & 3; };
  const Expr here = in.points(row + 1, slot(0)), left = in.points(row + 1, slot(1)), up = in.points(row, slot(2));
  Expr roughness = 0;
  for (int c = 0; c < 4; ++c) {
    for (const Expr& other : {left, up}) roughness += cast<int32_t>(abs(coordinate(here, c) - coordinate(other, c)));
  }
  const Expr strength = max(in.strongest - (in.slope * roughness >> 8), 0);
  std::vector<Expr> taken, wanted;
  Expr squares = 0;
  for (int c = 0; c < 4; ++c) {
    const auto error = [&](int line, int steps_ago) {
      return cast<int32_t>(in.errors(row + line, c, slot(steps_ago)));
    };
    const Expr sixteenths = 7 * error(1, 1) + 3 * error(0, 1) + 5 * error(0, 2) + error(0, 3);
    taken.push_back(clamp((sixteenths * strength + 2048) >> 12, -in.limit, in.limit));
    squares += taken[c] * taken[c];
  }
  for (int c = 0; c < 4; ++c) {
    wanted.push_back(clamp(coordinate(here, c) + select(squares < in.least, 0, taken[c]), -2047, 2047));
  }
  wanted[3] = select(coordinate(here, 3) == 0, 0, wanted[3]);
  wanted.push_back(coordinate(here, 3));
  return Tuple(wanted);
}

inline Diffusion diffuse_errors(const DiffusionInputs& in) {
  Diffusion s{.cols = RDom(0, 2, 0, 2),
              .entries = RDom(0, kDiffusionPanel),
              .panels = RDom(0, extent(in.palette) / kDiffusionPanel)};
  s.wanted(row) = with_incoming_error(in);
  const FuncRef wanted = s.wanted(row);
  const Expr transparency = wanted[4];

  // Two neighbouring int16 products make one instruction.
  s.paired(lane, row, col) =
      cast<int16_t>(4 * mux(col, {mux(lane, {wanted[0], wanted[1]}), mux(lane, {wanted[2], wanted[3]})}));
  s.score(row, center) = in.norms(center);
  s.score(row, center) +=
      cast<int32_t>(s.paired(s.cols.x, row, s.cols.y)) * cast<int32_t>(in.weights(2 * s.cols.y + s.cols.x, center));
  s.in_panel(row, panel) = Int(32).max();
  s.in_panel(row, panel) = min(s.in_panel(row, panel), s.score(row, panel * kDiffusionPanel + s.entries));

  const Expr found = s.in_panel(row, s.panels), first = s.panels * kDiffusionPanel;
  s.best(row) = {Int(32).max(), 0};
  const Expr distance = found >> kDiffusionPanelBits;
  const Expr wins = distance < s.best(row)[0] && (transparency != 0 || first >= in.first_opaque);
  s.best(row) = {select(wins, distance, s.best(row)[0]),
                 select(wins, first + (found & (kDiffusionPanel - 1)), s.best(row)[1])};

  const Expr entry = in.palette(clamp(s.best(row)[1], 0, extent(in.palette) - 1));
  std::vector<Expr> chosen{s.best(row)[1]};
  for (int c = 0; c < 4; ++c) {
    chosen.push_back(cast<int16_t>(select(transparency == in.clear, 0, wanted[c] - coordinate(entry, c))));
  }
  s.chosen(row) = Tuple(chosen);
  return s;
}

}  // namespace nearkit::algorithms
