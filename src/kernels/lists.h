// The kernels that make lists of rows, and read or write through them.
#pragma once

#include "kernels/kernel.h"

namespace nearkit::detail::kernels {

/// `list` has two more entries than `rows`. generators/algorithms/lists.h says what they hold.
struct ListRows {
  static constexpr auto& kRows = table::list_rows;
  In<int32_t, 1> rows;
  In<RowType, 1> a, b;
  Out<int32_t, 1> list;
};

struct Gather {
  static constexpr auto& kRows = table::gather;
  In<int32_t, 1> list;
  In<RowType, 1> values;
  Out<RowType, 1> out;
};

struct Scatter {
  static constexpr auto& kRows = table::scatter;
  In<int32_t, 1> list;
  In<RowType, 1> values;
  Scalar<int32_t> size;
  Out<RowType, 1> out;
};

struct Sequence {
  static constexpr auto& kRows = table::sequence;
  Scalar<double> first;
  Scalar<int32_t> step;
  Out<RowType, 1> out;
};

struct GatherRows {
  static constexpr auto& kRows = table::gather_rows;
  In<uint8_t, 3> bytes;  // (byte, run, row)
  In<int32_t, 1> index;
  Out<uint8_t, 3> out;
};

}  // namespace nearkit::detail::kernels
