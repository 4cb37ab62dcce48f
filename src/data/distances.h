// Exact float64 distances between chosen rows and centers.
#pragma once

#include "data/rows.h"
#include "kernels/distances.h"
#include "nearkit/assign.h"

namespace nearkit::detail {

/// Rows of up to this many columns are narrow. Their distances are summed from left to right, and those of wider
/// rows in eight partial sums, so this number is part of the definition of every result.
constexpr int64_t kNarrowCols = 16;

/// The variant of a kernel that sums rows of this width in the defined order.
inline std::string_view order_variant(int64_t cols) { return cols <= kNarrowCols ? "narrow" : "wide"; }

inline Kernel<kernels::PairDistances> distance_kernel(Target target, ElementType type, int64_t cols, Metric metric) {
  const KernelRows& rows = metric == Metric::l2       ? table::squared_distances
                           : metric == Metric::cosine ? table::cosine_distances
                                                      : table::dot_products;
  return {target, type, order_variant(cols), rows};
}

class Distances {
 public:
  /// The rows must outlive this.
  Distances(Target target, const Rows& rows, Metric metric)
      : rows_(rows), metric_(metric), kernel_(distance_kernel(target, rows.type(), rows.cols(), metric)) {}

  /// out[i] is the distance from row begin + picks[i] to center labels[i].
  void operator()(int64_t begin, Indices picks, const Array& centers, const int32_t* labels, double* out,
                  RowScratch& scratch) const {
    rows_.sparse() != nullptr ? of_sparse_rows(begin, picks, centers, labels, out, scratch)
                              : of_dense_rows(begin, picks, centers, labels, out, scratch);
  }

  /// The same for one point.
  void to_point(int64_t begin, Indices picks, const double* point, double* out, RowScratch& scratch) const {
    (*this)(begin, picks, Array::matrix(point, 1, rows_.cols()), zeros(0).data(), out, scratch);
  }

 private:
  void of_sparse_rows(int64_t begin, Indices picks, const Array& centers, const int32_t* labels, double* out,
                      RowScratch& scratch) const;

  void of_dense_rows(int64_t begin, Indices picks, const Array& centers, const int32_t* labels, double* out,
                     RowScratch& scratch) const {
    rows_.visit(begin, picks, scratch, [&](const Array& rows, Indices index, size_t first) {
      kernel_({rows, index, centers, Indices(labels + first, index.size()), std::span(out + first, index.size())});
    });
  }

  const Rows& rows_;
  Metric metric_;
  Kernel<kernels::PairDistances> kernel_;
};

}  // namespace nearkit::detail
