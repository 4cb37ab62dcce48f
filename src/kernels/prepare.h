// The kernels that measure rows, and put them in the forms that the screens read.
#pragma once

#include <limits>

#include "kernels/kernel.h"

namespace nearkit::detail::kernels {

struct ValueRange {
  static constexpr auto& kRows = table::value_range;
  In<RowType, 2> rows;
  Out<int64_t, 0> largest, finest;
};

/// For each row's a, b and c: a * b + c, (a + b) - b, a / b, the root of a, and a - c in float32.
struct Probe {
  static constexpr auto& kRows = table::probe;
  In<double, 2> operands;
  Out<double, 2> results;
};

/// The rows may have any strides. A device takes float16 and bfloat16 as variants of uint16, and has variants such as
/// `to_int64` for a type other than the one that the rows are computed in.
struct ConvertRows {
  static constexpr auto& kRows = table::convert_rows;
  In<RowType, 2> rows;
  In<int32_t, 1> index;
  Scalar<int32_t> listed;  // 0 takes the rows in order, and leaves the index unread.
  Out<DerivedType, 2> values;
};

/// Writes a multiple of 8 rows. The wide variant reads rows of a multiple of 8 columns, and the narrow one columns.
struct GatherColumns {
  static constexpr auto& kRows = table::gather_columns;
  In<int32_t, 2> rows;
  In<int32_t, 1> index;
  Out<int32_t, 2> columns;  // (row, col)
};

/// A value x is clamped to the limit either way, and becomes x * scale - origin(col). The origin is float64 for float64
/// rows, and otherwise float32.
struct Centering {
  In<DerivedType, 1> origin;
  Scalar<double> scale, limit;
};

/// Changes no value. The origin is all zeros.
inline Centering no_centering(const Array& origin) { return {origin, 1.0, std::numeric_limits<double>::max()}; }

/// The variant names the type of the columns.
struct ToColumns {
  static constexpr auto& kRows = table::to_columns;
  In<RowType, 2> rows;
  Centering centering;
  Out<DerivedType, 2> columns;  // (row, col)
};

struct CenterRows {
  static constexpr auto& kRows = table::center_rows;
  In<RowType, 2> rows;
  Centering centering;
  Out<float, 2> values;
  Out<float, 1> norms;  // Squared.
};

/// The rows have a multiple of 16 columns.
struct QuantizeRows {
  static constexpr auto& kRows = table::quantize_rows;
  In<float, 2> rows;
  In<int32_t, 1> zero;
  Out<uint8_t, 2> bytes;
  Out<float, 1> lengths, steps, residuals;
  Out<int32_t, 1> offsets;
};

/// The wide variant takes rows(col, row) of a multiple of 16 columns. The narrow one takes rows(row, col), of an even
/// number of columns and padded to kRowPadding rows. `pairs` has the same order, with two int16 in each element.
struct QuantizeInt16 {
  static constexpr auto& kRows = table::quantize_int16;
  In<float, 2> rows;
  Out<int32_t, 2> pairs;
  Out<float, 1> steps;
};

}  // namespace nearkit::detail::kernels
