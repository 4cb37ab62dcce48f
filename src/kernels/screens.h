// The kernels that bound the distances from rows to centers. docs/internals/proofs.md has the proofs.
#pragma once

#include "kernels/kernel.h"

namespace nearkit::detail::kernels {

/// The relative error of a float32 sum, and the absolute allowance on a distance.
struct Rounding {
  Scalar<float> slack, margin;
};

/// For each row: the best center's position, bounds on its distance, and a lower bound for all the other centers.
struct BestCenters {
  Out<int32_t, 1> position;
  Out<float, 1> upper, lower, second;
};

/// Whole panels of a NarrowCenters.
struct NarrowRun {
  In<float, 2> centers;
  In<float, 1> center_norms;
};

/// The narrow kernels take whole tiles of rows, as columns(row, col).
struct NearestNarrow {
  static constexpr auto& kRows = table::nearest_narrow;
  In<float, 2> columns;
  NarrowRun centers;
  Rounding rounding;
  BestCenters nearest;
};

struct LowerBoundsNarrow {
  static constexpr auto& kRows = table::lower_bounds_narrow;
  In<float, 2> columns;
  NarrowRun centers;
  Rounding rounding;
  Out<float, 2> lower;  // (row, center)
};

/// Whole tiles of 16-bit rows, as columns(2 row + col % 2, col / 2).
struct Int16Tile {
  In<int16_t, 2> columns;
  In<float, 1> row_steps;
};

/// Whole panels of 16-bit centers.
struct Int16Run {
  In<int16_t, 2> centers;
  In<float, 1> center_norms, center_steps;
  Scalar<float> largest_norm;
};

/// The wide variants meanwhile fetch the rows that `next_index` lists into cache. They are as wide as the tile's.
struct NextRows {
  In<int32_t, 2> next_rows;
  In<int32_t, 1> next_index;
};

struct NearestInt16 {
  static constexpr auto& kRows = table::nearest_int16;
  Int16Tile rows;
  Int16Run centers;
  Rounding rounding;
  NextRows next;
  BestCenters nearest;
};

struct LowerBoundsInt16 {
  static constexpr auto& kRows = table::lower_bounds_int16;
  Int16Tile rows;
  Int16Run centers;
  Rounding rounding;
  NextRows next;
  Out<float, 2> lower;  // (row, center)
};

/// The encoded rows that `index` lists. Only 8-bit rows have steps and residuals. A device needs the rows padded with
/// zeros to a multiple of 16 bytes.
struct ListedRows {
  In<RowType, 2> rows;
  In<int32_t, 1> index;
  In<float, 1> row_norms, row_steps, row_residuals;
};

/// Consecutive panels of a Panels.
struct PanelRun {
  In<DerivedType, 3> centers;
  In<float, 1> center_norms, center_steps;
  In<int32_t, 1> center_offsets;
  Scalar<float> largest_norm, largest_residual;
};

struct NearestWide {
  static constexpr auto& kRows = table::nearest_wide;
  ListedRows rows;
  PanelRun centers;
  Rounding rounding;
  BestCenters nearest;
};

struct LowerBoundsWide {
  static constexpr auto& kRows = table::lower_bounds_wide;
  ListedRows rows;
  PanelRun centers;
  Rounding rounding;
  Out<float, 3> lower;  // (lane, panel, row)
};

/// The outputs have whole tiles of rows.
struct ScoresWide {
  static constexpr auto& kRows = table::scores_wide;
  ListedRows rows;
  PanelRun centers;
  Rounding rounding;
  Out<float, 3> scores;  // (lane, panel, row)
  Out<float, 2> minima;  // (lane, row)
  Out<float, 1> lowest;
};

/// The marks have whole tiles of rows, and a bit for each panel.
struct MarkWide {
  static constexpr auto& kRows = table::mark_wide;
  static constexpr int kMostPanels = 32;
  ListedRows rows;
  PanelRun centers;
  Rounding rounding;
  In<float, 1> limits;
  Out<uint32_t, 2> marks;  // (lane, row)
  Out<uint64_t, 1> lanes;
};

/// Takes whole panels of centers, as (center, col), and writes whole tiles of rows.
struct LowerBoundsSparse {
  static constexpr auto& kRows = table::lower_bounds_sparse;
  In<int32_t, 1> columns;
  In<float, 1> values;
  In<int32_t, 1> starts, counts, index;
  In<float, 1> row_norms, row_errors;
  In<float, 2> centers;
  In<float, 1> center_norms, center_lengths;
  Scalar<int32_t> most_count;
  Rounding rounding;
  Out<float, 2> lower;  // (center, row)
  BestCenters nearest;
};

/// From each listed 8-bit row to the 16-bit center of its label.
struct PairBounds {
  static constexpr auto& kRows = table::pair_bounds;
  ListedRows rows;
  In<int16_t, 1> zero;
  In<int16_t, 2> centers;
  In<float, 1> center_steps;
  In<int32_t, 1> labels;
  Rounding rounding;
  Out<float, 1> lower, upper;
};

struct LoosenBounds {
  static constexpr auto& kRows = table::loosen_bounds;
  In<int32_t, 1> labels;
  In<float, 1> center_shifts, group_shifts;
  Out<float, 1> upper;
  Out<float, 2> lower;  // (row, group)
  Out<uint32_t, 1> doubts;
};

}  // namespace nearkit::detail::kernels
