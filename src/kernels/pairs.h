// The kernels of the pipeline of pairs. Rows and centers in the frame have a multiple of kQuadCols columns, and limits
// and bounds are distances in the frame. With several `problems`, the rows and the centers are a stack, as in
// src/data/parts/stack.h, and a row meets only its own problem's centers.
#pragma once

#include "kernels/prepare.h"
#include "kernels/screens.h"

namespace nearkit::detail::kernels {

/// Packed columns are padded to slabs, and packed rows and centers to panels.
constexpr int kQuadCols = 4, kSlabCols = 64, kPanelCenters = 64, kPackedTerms = 3;

/// The rows and the centers that are packed together.
constexpr int kRowGroup = 16, kCenterGroup = kPanelCenters;

/// Only the variant `unit` reads the lengths. It divides the rows by them, and its origin is float64.
struct FrameRows {
  static constexpr auto& kRows = table::frame_rows;
  In<RowType, 2> rows;
  In<int32_t, 1> index;
  Scalar<int32_t> listed;  // 0 takes the rows in order, and leaves the index unread.
  In<double, 1> lengths;
  Centering centering;
  Out<float, 2> values;
};

struct PackRows {
  static constexpr auto& kRows = table::pack_rows;
  In<float, 2> rows;
  Scalar<float> slack;
  Out<float, 2> terms;    // (row, term)
  Out<int32_t, 3> words;  // (word, slab, group)
};

struct PackCenters {
  static constexpr auto& kRows = table::pack_centers;
  In<float, 2> rows;
  Scalar<float> slack;
  Scalar<int32_t> problems;
  Out<float, 2> terms;
  Out<int32_t, 3> words;
  Out<float, 1> extremes;  // Two.
};

struct PackedPairs {
  In<int8_t, 3> rows;
  In<float, 2> row_terms;
  In<int8_t, 3> centers;
  In<float, 2> center_terms;
  Scalar<int32_t> problems;  // If several, each has whole panels of rows.
};

struct GuessBytes {
  static constexpr auto& kRows = table::guess_bytes;
  PackedPairs packed;
  Scalar<int32_t> centers_each;
  Out<int32_t, 1> labels;
};

/// The marks are those of MarkFloats in quarters, with the rows padded.
struct MarkBytes {
  static constexpr auto& kRows = table::mark_bytes;
  PackedPairs packed;
  In<float, 1> extremes, limits;
  Rounding rounding;
  Out<uint16_t, 3> marks;  // (quarter and row of an octet, octet, panel)
};

struct GuessFloats {
  static constexpr auto& kRows = table::guess_floats;
  In<float, 2> rows, centers;
  Scalar<int32_t> problems;
  Out<int32_t, 1> labels;
};

struct MarkFloats {
  static constexpr auto& kRows = table::mark_floats;
  In<float, 2> rows, centers;
  Scalar<int32_t> problems;
  In<float, 1> limits;
  Rounding rounding;
  Out<uint64_t, 2> marks;  // (row, panel)
};

struct FrameLimits {
  static constexpr auto& kRows = table::frame_limits;
  In<double, 2> squares;  // The last of each row counts.
  Scalar<double> scale;
  Scalar<float> margin;
  Out<float, 1> limits;
};

struct RefinePairs {
  static constexpr auto& kRows = table::refine_pairs;
  In<float, 2> rows;
  In<int32_t, 1> row_index;
  In<float, 2> centers;
  In<int32_t, 1> center_index;
  Rounding rounding;
  Scalar<float> clamped_from;
  Out<float, 1> lower, upper;
};

/// Also the call of confirm_cosine. It takes the rows and centers as they were given.
struct ConfirmPairs {
  static constexpr auto& kRows = table::confirm_squared;
  In<RowType, 2> rows;
  In<int32_t, 1> row_index;
  In<double, 2> centers;
  In<int32_t, 1> center_index;
  In<float, 1> lower, limits;
  Out<double, 1> distances;
};

/// The lower bounds of a list's entries from `first` on, and where each row's entries end in the whole list.
struct ListWindow {
  In<int64_t, 1> ends;
  Scalar<int64_t> first;
  In<float, 1> lower;
};

struct FindTies {
  static constexpr auto& kRows = table::find_ties;
  ListWindow window;
  In<float, 1> upper;
  Out<float, 1> limits;
};

struct SelectNearest {
  static constexpr auto& kRows = table::select_nearest;
  ListWindow window;
  In<int32_t, 1> center_index;
  In<double, 1> distances;
  In<float, 1> limits;
  In<int32_t, 1> labels;
  Out<int32_t, 1> nearest;
};

/// The limits of a search by products, for centers whose norms in the frame are all taken to be `center_norm`.
struct ProductLimits {
  static constexpr auto& kRows = table::product_limits;
  In<double, 2> products;  // The last of each row counts.
  In<float, 2> row_terms;
  Scalar<double> row_scale, center_scale;
  Scalar<double> largest, underflow;  // What no product exceeds in magnitude, and what one may lose to underflow.
  Scalar<float> center_norm;
  Out<float, 1> limits;
};

/// Entries of a list, as queries and rows of the base. A key is a distance times the sign, and no query finds the row
/// that lies `own_offset` after its own number.
struct FoundPairs {
  In<int32_t, 1> query_index, row_index;
  In<double, 1> distances;
  Scalar<double> sign;
  Scalar<int64_t> first_row, own_offset;  // `first_row` is added to the rows that are kept.
};

/// Merges the pairs into each query's sorted list. An empty slot has the largest key.
struct KeepNearest {
  static constexpr auto& kRows = table::keep_nearest;
  FoundPairs pairs;
  In<int64_t, 1> ends;  // Of the same number of stretches for each query.
  Scalar<int64_t> first;
  In<double, 2> best_distances;  // (slot, query)
  In<int64_t, 2> best_indices;
  Out<double, 2> next_distances;
  Out<int64_t, 2> next_indices;
};

/// Appends the pairs whose keys are within the limit to `count` records, as far as there is room.
struct KeepWithin {
  static constexpr auto& kRows = table::keep_within;
  FoundPairs pairs;
  Scalar<double> limit;
  Scalar<int64_t> base_rows;
  In<int64_t, 1> count;
  Out<int64_t, 2> records;  // The key's bits, and query * base_rows + row.
  Out<int64_t, 1> next_count;
};

}  // namespace nearkit::detail::kernels
