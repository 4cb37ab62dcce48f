// The squared distances between sparse rows, summed from left to right. A column in which both rows are zero adds
// nothing, so a few rows of each side are written out in only the columns that they use, for the kernel of dense rows.
#pragma once

#include "data/sparse/sparse_rows.h"

namespace nearkit::detail {

class SparseDifferences {
 public:
  /// A few rows, and the columns that they use.
  struct Bundle {
    struct Entry {
      int32_t column, row;  // A place in `columns`, and one among the bundle's rows.
      double value;
    };

    int64_t rows = 0;
    std::vector<int32_t> columns;  // They rise, and end in two that no row has.
    std::vector<Entry> entries;
  };
  using Bundles = std::vector<Bundle>;

  struct Scratch {
    Storage<int32_t> places;
    Storage<double> rows, panels;  // All zeros between two calls.
  };

  /// The kernel is the narrow one. The rows must outlive this.
  SparseDifferences(const Kernel<kernels::DifferenceMatrix>& kernel, const Rows& rows);

  /// About how many columns a row is written out in.
  static int64_t likely_cols(const Rows& rows) { return std::min(rows.cols(), 32 * rows.stored_cols()); }

  [[nodiscard]] Bundles bundle(std::span<const int64_t> rows) const;

  /// out[i * stride + j] is the distance from row i of `a` to row j of `b`.
  void measure(const Bundles& a, const Bundles& b, double* out, int64_t stride, Scratch& scratch) const;

 private:
  void measure(const Bundle& a, const Bundle& b, double* out, int64_t stride, Scratch& scratch) const;

  Kernel<kernels::DifferenceMatrix> kernel_;
  const Rows& rows_;
  int64_t panel_;
  bool filled_;  // A few rows would use nearly all the columns, so their bundles are large and take them all.
};

}  // namespace nearkit::detail
