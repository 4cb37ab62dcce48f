// Sparse rows come as the fields of a SparseRows, from _sparse.py.
#pragma once

#include "nearkit/sparse.h"
#include "python/call.h"

namespace nearkit::python {

struct BorrowedSparse {
  static bool describes(const nb::object& rows) { return nb::hasattr(rows, "offsets"); }

  explicit BorrowedSparse(const nb::object& rows)
      : offsets("X", rows.attr("offsets")),
        columns("X", rows.attr("columns")),
        values("X", rows.attr("values")),
        view(offsets.vector(), entries(columns), entries(values), nb::cast<int64_t>(rows.attr("shape")[1])) {}

  static VectorView entries(const Borrowed& array) { return array.shape().at(0) > 0 ? array.vector() : VectorView(); }

  Borrowed offsets, columns, values;
  SparseView view;
};

}  // namespace nearkit::python
