// The exact nearest center among a few, for rows of very few columns. It needs no screen.
#pragma once

#include "algorithms/distances.h"

namespace nearkit::algorithms {

/// tiles(field, block) describes some consecutive rows, and the part of `candidates` that lists their centers.
enum TileField { kFirstRow, kFirstCandidate, kCandidateCount };

struct ShortlistInputs {
  ImageParam rows, tiles, candidates, centers;
  int tile_rows, most_cols;
};

/// nearest(lane, block) = {label, distance} for the tile's row number `lane`. A tie goes to the center that is listed
/// first.
struct NearestListed {
  Func values{"values"}, best{"best"}, nearest{"nearest"};
  RDom listed;
};

inline NearestListed nearest_listed(const ShortlistInputs& in) {
  NearestListed s{.listed = RDom(0, extent(in.candidates))};
  const auto field = [&](TileField name) { return in.tiles(static_cast<int>(name), block); };
  const Expr cols = extent(in.rows),
             first = unsafe_promise_clamped(field(kFirstRow), 0, extent(in.rows, 1) - in.tile_rows);
  std::vector<Expr> row_values;
  row_values.reserve(in.most_cols);
  for (int j = 0; j < in.most_cols; ++j) row_values.push_back(f64(in.rows(min(j, cols - 1), first + lane)));
  s.values(lane, block) = Tuple(row_values);

  s.listed.where(s.listed < field(kCandidateCount));
  const Expr label =
      in.candidates(unsafe_promise_clamped(field(kFirstCandidate) + s.listed, 0, extent(in.candidates) - 1));
  const auto square = [&](int j) {
    return squared_difference(
        s.values(lane, block)[j],
        in.centers(min(j, cols - 1), unsafe_promise_clamped(label, 0, extent(in.centers, 1) - 1)));
  };
  Expr distance = square(0);
  for (int j = 1; j < in.most_cols; ++j) distance = select(j < cols, strict_float(distance + square(j)), distance);

  // A label is as wide as a distance, so that one mask serves both.
  s.best(lane, block) = {Expr(std::numeric_limits<double>::max()), cast<int64_t>(0)};
  const FuncRef best = s.best(lane, block);
  s.best(lane, block) = {min(best[0], distance), select(distance < best[0], cast<int64_t>(label), best[1])};
  s.nearest(lane, block) = {cast<int32_t>(best[1]), best[0]};
  return s;
}

}  // namespace nearkit::algorithms
