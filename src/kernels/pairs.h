// The kernels of the pipeline of pairs. Rows and centers in the frame have a multiple of kQuadCols columns, and limits
// and bounds are distances in the frame.
#pragma once

#include "kernels/prepare.h"
#include "kernels/screens.h"

namespace nearkit::detail::kernels {

/// Packed columns are padded to slabs, and packed rows and centers to panels.
constexpr int kQuadCols = 4, kSlabCols = 64, kPanelCenters = 64, kPackedTerms = 3;

/// The rows and the centers that are packed together.
constexpr int kRowGroup = 16, kCenterGroup = kPanelCenters;

struct FrameRows {
  static constexpr auto& kRows = table::frame_rows;
  In<RowType, 2> rows;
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
  Out<float, 2> terms;
  Out<int32_t, 3> words;
  Out<float, 1> extremes;  // Two.
};

struct PackedPairs {
  In<int8_t, 3> rows;
  In<float, 2> row_terms;
  In<int8_t, 3> centers;
  In<float, 2> center_terms;
};

struct GuessBytes {
  static constexpr auto& kRows = table::guess_bytes;
  PackedPairs packed;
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
  Out<int32_t, 1> labels;
};

struct MarkFloats {
  static constexpr auto& kRows = table::mark_floats;
  In<float, 2> rows, centers;
  In<float, 1> limits;
  Rounding rounding;
  Out<uint64_t, 2> marks;  // (row, panel)
};

struct FrameLimits {
  static constexpr auto& kRows = table::frame_limits;
  In<double, 1> squares;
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

}  // namespace nearkit::detail::kernels
