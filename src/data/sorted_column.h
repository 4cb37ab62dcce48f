// The values of one column in rising order.
#pragma once

#include "data/rows.h"
#include "runtime/context.h"

namespace nearkit::detail {

struct SortedColumn {
  /// What it keeps for each row. Sorting takes as much again.
  static constexpr int64_t kRowBytes = kBytes<double, int32_t>;

  /// For dense rows, fewer than 2^31. Equal values keep the order of their rows, and -0 becomes 0.
  SortedColumn(Context& context, const Rows& column);

  Storage<double> values;  // kRowPadding zeros follow them.
  Storage<int32_t> rows;
};

}  // namespace nearkit::detail
