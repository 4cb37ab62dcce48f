// The kernels that make lists of rows, and read or write through them.
#pragma once

#include "kernels/kernel.h"

namespace nearkit::detail::kernels {

/// Running sums are written in whole blocks of this many.
constexpr int kRunningBlock = 1024;

/// The running sums of the marks in each row's stretches of `span` panels, where one with fewer than `least` has none.
struct CountMarks {
  static constexpr auto& kRows = table::count_marks;
  In<uint64_t, 2> marks;  // (row, panel)
  Scalar<int32_t> span, least;
  Out<int64_t, 2> ends;
};

/// The pairs from number `first` on. Past the last, the row is -1.
struct ListPairs {
  static constexpr auto& kRows = table::list_pairs;
  In<uint64_t, 2> marks;
  Scalar<int32_t> span;
  In<int64_t, 1> ends;
  Scalar<int64_t> first;
  Scalar<int32_t> problems, centers_each;  // Of a stack, whose centers are numbered through.
  Out<int32_t, 1> row_index, center_index;
};

struct MarkFar {
  static constexpr auto& kRows = table::mark_far;
  In<double, 1> distances, weights;
  Scalar<double> threshold;
  Out<uint64_t, 1> marks;
};

struct Gather {
  static constexpr auto& kRows = table::gather;
  In<int32_t, 1> list;
  In<RowType, 1> values;
  Out<RowType, 1> out;
};

/// A negative entry leaves its row of the output alone.
struct PickRows {
  static constexpr auto& kRows = table::pick_rows;
  In<RowType, 2> rows;
  In<int32_t, 1> index;
  Out<double, 2> picked;
};

struct Sequence {
  static constexpr auto& kRows = table::sequence;
  Scalar<double> first;
  Scalar<int32_t> step, run, period;
  Out<RowType, 1> out;
};

struct GatherRows {
  static constexpr auto& kRows = table::gather_rows;
  In<uint8_t, 3> bytes;  // (byte, run, row)
  In<int32_t, 1> index;
  Out<uint8_t, 3> out;
};

}  // namespace nearkit::detail::kernels
