// What a candidate of k-means++ would save. closest(row) is a row's float64 distance to the nearest seed.
#pragma once

#include "algorithms/distances.h"

namespace nearkit::algorithms {

/// The integer nearest to distance * weight * scale.
inline Expr sampling_weight(const Expr& distance, const Expr& weight, const Expr& scale) {
  const Expr magic = power_of_two(52);
  return reinterpret<int64_t>(strict_float(distance * weight * scale + magic)) - reinterpret<int64_t>(magic);
}

/// tiles(0, block) is the first of some consecutive rows, and tiles(1, block) their number, at most `tile_rows`. A
/// single weight stands for that of every row.
struct TiledRows {
  ImageParam rows, closest, weights, tiles;
  int tile_rows, most_cols;
};

/// Exactly, for rows of very few columns. nearer(lane, block) is what `closest` would be if the point were a seed, and
/// saved() how much sampling weight the tiles' rows would lose.
struct TileSavings {
  Func nearer{"nearer"}, saved{"saved"};
  RDom rows;
};

inline TileSavings tile_savings(const TiledRows& in, const ImageParam& point, const Expr& scale) {
  TileSavings s{.rows = RDom(0, in.tile_rows, 0, extent(in.tiles, 1))};
  const auto first = [&](const Expr& tile, const Expr& rows) {
    return unsafe_promise_clamped(in.tiles(0, tile), 0, rows - in.tile_rows);
  };
  const Expr cols = extent(in.rows), rows = extent(in.closest), own = first(block, rows) + lane;
  const auto square = [&](int j) {
    return squared_difference(in.rows(min(j, cols - 1), own), point(min(j, cols - 1)));
  };
  Expr distance = square(0);
  for (int j = 1; j < in.most_cols; ++j) distance = select(j < cols, strict_float(distance + square(j)), distance);
  // This is at most 0 for the tile's own rows, and no distance is above it for the others. A select would cost more.
  const Expr barrier =
      strict_float((f64(lane + 1) - f64(in.tiles(1, block))) * Expr(std::numeric_limits<double>::max()));
  s.nearer(lane, block) = strict_float(min(in.closest(own), max(distance, barrier)));

  const Expr i = first(s.rows.y, rows) + s.rows.x;
  const Expr weight =
      select(extent(in.weights) == 1, in.weights(0), in.weights(unsafe_promise_clamped(i, 0, extent(in.weights) - 1)));
  s.saved() +=
      sampling_weight(in.closest(i), weight, scale) - sampling_weight(s.nearer(s.rows.x, s.rows.y), weight, scale);
  return s;
}

constexpr int kWordRows = 32;

/// lower(row, center) is a screen's bound in the frame, whose scale is `frame_scale`. The rows fill whole words.
struct ScreenedRows {
  ImageParam lower, closest, weights;
  Expr frame_scale, scale;
};

/// marks(block, center) has a bit for each of kWordRows rows, which is set if the center may bring that row closer.
/// saved(center) is no less than the sampling weight that it would save, before that is rounded to integers.
/// terms(row) is a little less than 1 over the row's reach in the frame, and its sampling weight.
struct MarkedGains {
  Func terms{"terms"}, word{"word"}, total{"total"}, marks{"marks"}, saved{"saved"};
  RDom bits, rows;
};

inline MarkedGains mark_gains(const ScreenedRows& in) {
  MarkedGains s{.bits = RDom(0, kWordRows), .rows = RDom(0, extent(in.closest) / kWordRows * kWordRows)};
  // A longer reach keeps the bounds, so one that float32 cannot hold is raised: to 2^-50, or to infinity.
  const Expr square = f32(strict_float(min(in.closest(row) * in.frame_scale * in.frame_scale, power_of_two(101))));
  s.terms(row) = {select(square < 0x1p100f, (1 - 0x1p-18f) / sqrt(max(square, 0x1p-100f)), 0.0f),
                  f32(strict_float(in.closest(row) * in.weights(row) * in.scale))};
  const auto share_of_reach = [&](const Expr& i) { return in.lower(i, center) * s.terms(i)[0]; };

  const Expr bit = cast<uint32_t>(1) << cast<uint32_t>(s.bits);
  s.word(block, center) += select(share_of_reach(block * kWordRows + s.bits) < 1, bit, 0);
  s.marks(block, center) = s.word(block, center);

  const Expr kept = clamp(share_of_reach(s.rows), 0.0f, 1.0f);
  s.total(center) += s.terms(s.rows)[1] * (1 - kept * kept);
  // Covers the roundings in a sum of up to 2,048 terms.
  s.saved(center) = s.total(center) * (1 + 0x1p-12f);
  return s;
}

}  // namespace nearkit::algorithms
