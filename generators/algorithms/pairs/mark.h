// The steps that meet every pair of a row and a center: guessing a row's nearest, and marking those within its limit.
// A limit is a distance in the frame, and a negative one admits nothing. docs/internals/proofs.md has the bounds.
#pragma once

#include "algorithms/pairs/pack.h"

namespace nearkit::algorithms {

/// Eight consecutive rows. The 8-bit steps give each of them four of 32 lanes.
inline const Var octet("octet");

/// The square within which lower_distance(square, error) may be at most the limit, with room for rounding.
inline Expr squared_reach(const Expr& limit, const Expr& error) {
  const Expr reach = (limit + error) * (1 + 0x1p-18f);
  return select(limit < 0, -1e37f, reach * reach);
}

struct PackedPairs {
  ImageParam rows, row_terms, centers, center_terms;
  Expr problems;

  /// Panels of centers count from their problem's first. An octet's problem is found in a way that shows Halide that
  /// all the octets of a panel of rows have the same.
  [[nodiscard]] Expr panels_each() const { return extent(center_terms) / kPanelCenters / problems; }
  [[nodiscard]] Expr stacked_panel() const { return problem * panels_each() + panel; }
  [[nodiscard]] Expr problem_of(const Expr& which_octet) const {
    return which_octet / (kPanelCenters / 8) / max(extent(row_terms) / kPanelCenters / problems, 1);
  }

  /// If a compiler knows that there is one, it does not start the sums a second time for the case of none.
  [[nodiscard]] Expr slabs() const { return max(extent(centers, 1), 1); }
};

/// dot(center, lane, octet, panel, problem) is for the lane's row of the octet, and one of the lane's centers in the
/// panel. factors(center, lane, panel, problem) is that center's {norm, step}.
struct ByteProducts {
  PackedPairs in;
  Func dot{"dot"}, factors{"factors"}, score{"score"};
  RDom cols;  // x is the byte of a word, y the word of a slab and z the slab.

  [[nodiscard]] static Expr own_row() { return octet * 8 + lane / 4; }
};

/// A sum that starts from these bits is kDotOrigin plus the dot product, when read as a float32.
constexpr float kDotOrigin = 0x1.8p23f;

/// With stakes(lane, octet) = {a, b, ...}, the score is the center's norm + its step * (a * (kDotOrigin + dot) + b).
inline ByteProducts byte_products(const PackedPairs& in, const Func& stakes) {
  ByteProducts s{.in = in, .cols = RDom(0, kQuad, 0, kSlabWords, 0, in.slabs())};
  const auto byte = [&](const ImageParam& side, const WordPlace& place) {
    return cast<int32_t>(side(place.word * kQuad + s.cols.x, s.cols.z, place.group));
  };
  s.dot(center, lane, octet, panel, problem) = reinterpret<int32_t>(Expr(kDotOrigin));
  s.dot(center, lane, octet, panel, problem) +=
      byte(in.rows, row_word(s.cols.y, lane / 4, octet)) *
      byte(in.centers, center_word(s.cols.y, center, lane % 4, in.stacked_panel()));

  const Expr position = in.stacked_panel() * kPanelCenters + lane % 4 * kLaneCenters + center;
  s.factors(center, lane, panel, problem) = {in.center_terms(position, int{kNorm}),
                                             in.center_terms(position, int{kStep})};
  const Expr product = reinterpret<float>(s.dot(center, lane, octet, panel, problem));
  s.score(center, lane, octet, panel, problem) =
      s.factors(center, lane, panel, problem)[0] +
      s.factors(center, lane, panel, problem)[1] * (product * stakes(lane, octet)[0] + stakes(lane, octet)[1]);
  return s;
}

/// marks(lane, octet, panel) has a bit for each of the lane's centers. So a row's four make one word for the panel.
struct ByteMarks {
  Func stakes{"stakes"}, marks{"marks"};
  ByteProducts products;
};

inline ByteMarks mark_bytes(const PackedPairs& in, const ImageParam& extremes, const ImageParam& limits,
                            const Expr& slack, const Expr& margin) {
  ByteMarks s;
  const Expr i = ByteProducts::own_row(), source = min(i, extent(limits) - 1);
  const Expr norm = in.row_terms(source, int{kNorm}), step = in.row_terms(source, int{kStep});
  // In steps of the center. Eight of the row's steps cover what the dot product's origin costs in rounding.
  const Expr error =
      (in.row_terms(source, int{kResidual}) * extremes(0) + packed_length(norm, slack) * extremes(1)) * (1 + 0x1p-18f) +
      8 * step;
  const Expr reach = squared_reach(select(i < extent(limits), limits(source), -1), margin);
  s.stakes(lane, octet) = {-2 * step, 2 * (kDotOrigin * step - error), reach - norm * (1 - 0x1p-21f)};
  s.products = byte_products(in, s.stakes);

  // Every term is finite, so the sign of a difference says which is larger.
  Expr beyond = cast<uint32_t>(0);
  for (int bit = kLaneCenters - 1; bit >= 0; --bit) {
    beyond = beyond << 1 | reinterpret<uint32_t>(s.stakes(lane, octet)[2] -
                                                 s.products.score(bit, lane, octet, panel, in.problem_of(octet))) >>
                               31;
  }
  s.marks(lane, octet, panel) = cast<uint16_t>(~beyond);
  return s;
}

/// best(lane, octet) is {the lowest score among the lane's centers, that center}, and label(row) the best of four.
struct ByteGuess {
  Func stakes{"stakes"}, lowest{"lowest"}, best{"best"}, label{"label"};
  ByteProducts products;
  RDom panels;
};

inline ByteGuess guess_bytes(const PackedPairs& in, const Expr& centers_each) {
  ByteGuess s{.products = {}, .panels = RDom(0, in.panels_each())};
  const Expr step = in.row_terms(ByteProducts::own_row(), int{kStep});
  s.stakes(lane, octet) = {-2 * step, 2 * kDotOrigin * step};
  s.products = byte_products(in, s.stakes);

  // A score carries its center in its lowest bits, so that one minimum finds both.
  Expr lowest;
  for (int bit = 0; bit < kLaneCenters; ++bit) {
    const Expr key = reinterpret<float>(
        (reinterpret<int32_t>(s.products.score(bit, lane, octet, panel, in.problem_of(octet))) & -kLaneCenters) | bit);
    lowest = bit == 0 ? key : min(lowest, key);
  }
  s.lowest(lane, octet, panel) = lowest;
  const auto better = [](const Tuple& a, const Tuple& b) { return select(b[0] < a[0], b, a); };
  const Expr key = s.lowest(lane, octet, s.panels);
  const Expr position =
      s.panels * kPanelCenters + lane % 4 * kLaneCenters + (reinterpret<int32_t>(key) & (kLaneCenters - 1));
  s.best(lane, octet) = {far() / 2, 0};
  s.best(lane, octet) = better(s.best(lane, octet), {key, position});

  const auto of_lane = [&](int quarter) { return Tuple(s.best(row % 8 * 4 + quarter, row / 8)); };
  s.label(row) =
      in.problem_of(row / 8) * centers_each + better(better(of_lane(0), of_lane(1)), better(of_lane(2), of_lane(3)))[1];
  return s;
}

/// The float32 steps take this many centers at a time. Past the last center they repeat it.
constexpr int kFloatCenters = 8;

/// square(center, row, block) is the squared distance to one center of a block of kFloatCenters, by differences.
struct FloatSquares {
  Expr count, first;  // Of the centers of the row's problem.
  Func x{"x"}, c{"c"}, square{"square"};
  RDom cols;  // x is the column of a quad, and y the quad.
};

inline FloatSquares float_squares(const ImageParam& rows, const ImageParam& centers, const Expr& problems) {
  const Expr count = extent(centers, 1) / problems;
  FloatSquares s{.count = count,
                 .first = Runs{extent(rows, 1), problems}.problem_of(row) * count,
                 .cols = RDom(0, kQuad, 0, extent(rows) / kQuad)};
  s.x(col, row) = rows(col, row);
  s.c(col, center, row) =
      centers(col, unsafe_promise_clamped(s.first + min(center, count - 1), 0, extent(centers, 1) - 1));
  const Expr j = s.cols.y * kQuad + s.cols.x, difference = s.x(j, row) - s.c(j, block * kFloatCenters + center, row);
  s.square(center, row, block) += difference * difference;
  return s;
}

/// marks(row, panel) has a bit for each center of the panel.
struct FloatMarks {
  Func norm{"norm"}, reach{"reach"}, word{"word"}, marks{"marks"};
  FloatSquares squares;
  RDom blocks{0, kPanelCenters / kFloatCenters};
};

inline FloatMarks mark_floats(const ImageParam& rows, const ImageParam& centers, const Expr& problems,
                              const ImageParam& limits, const Expr& slack, const Expr& margin) {
  FloatMarks s{.squares = float_squares(rows, centers, problems)};
  const RDom cols(0, extent(rows));
  s.norm(row) += rows(cols, row) * rows(cols, row);
  s.reach(row) = squared_reach(limits(row), centering_error(s.norm(row), margin)) / (1 - slack);

  const Expr left = s.squares.count - panel * kPanelCenters, all = ~cast<uint64_t>(0);
  s.blocks.where(s.blocks * kFloatCenters < left);
  Expr bits = 0;
  for (int bit = 0; bit < kFloatCenters; ++bit) {
    const Expr square = s.squares.square(bit, row, panel * (kPanelCenters / kFloatCenters) + s.blocks);
    bits = bits | select(square <= s.reach(row), 1 << bit, 0);
  }
  s.word(row, panel) = cast<uint64_t>(0);
  s.word(row, panel) = s.word(row, panel) | cast<uint64_t>(bits) << cast<uint64_t>(s.blocks * kFloatCenters);
  s.marks(row, panel) = s.word(row, panel) & all >> cast<uint64_t>(clamp(kPanelCenters - left, 0, kPanelCenters - 1));
  return s;
}

/// best(row) is {the lowest square, the first center that has it}.
struct FloatGuess {
  Func best{"best"}, label{"label"};
  FloatSquares squares;
  RDom centers;
};

inline FloatGuess guess_floats(const ImageParam& rows, const ImageParam& centers, const Expr& problems) {
  FloatGuess s{
      .squares = float_squares(rows, centers, problems),
      .centers = RDom(0, kFloatCenters, 0, (extent(centers, 1) / problems + kFloatCenters - 1) / kFloatCenters)};
  const Expr square = s.squares.square(s.centers.x, row, s.centers.y);
  s.best(row) = {far(), 0};
  s.best(row) = {min(s.best(row)[0], square),
                 select(square < s.best(row)[0], s.centers.y * kFloatCenters + s.centers.x, s.best(row)[1])};
  s.label(row) = s.squares.first + min(s.best(row)[1], s.squares.count - 1);
  return s;
}

}  // namespace nearkit::algorithms
