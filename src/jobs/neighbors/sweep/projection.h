// Rows in about half as many columns, which are no further apart than before: their coordinates along the principal
// axes of the base, and the length of what those leave out. docs/internals/proofs.md has the bound.
#pragma once

#include <numeric>

#include "jobs/neighbors/base.h"

namespace nearkit::detail {

template <class T>
double sum_of_products(const T* a, const T* b, int64_t count) {
  return std::transform_reduce(a, a + count, b, 0.0, std::plus(), [](double x, double y) { return x * y; });
}

class Projection {
 public:
  /// A power of the covariance matrix gives the axes, and wider rows would make that too slow.
  static constexpr int64_t kLeastCols = 64, kMostCols = 1024;

  /// The columns of a projected row. Wide rows get some more than half, since their doubts cost more.
  static int64_t width(int64_t cols) { return EncodedRows::padded_cols(cols / 2) + cols / 192 * 16; }

  /// What the constructor takes, in products of float32 and in bytes.
  static int64_t products(int64_t cols) { return (kSampleRows + 32 * cols) * cols * cols; }
  static int64_t bytes(int64_t cols) { return (3 * kSampleRows + 6 * cols) * cols * kBytes<float>; }

  /// The base must outlive this.
  Projection(Context& context, const Base& base);

  /// The share of a sample's variance that lies along the axes. At 0 there are no axes.
  [[nodiscard]] double share() const { return share_; }

  /// Whether these rows can be put in the base's frame as they are.
  [[nodiscard]] bool takes(const Dataset& rows) const;

  /// The projected rows, which lie in `room`.
  MatrixView apply(Context& context, const Dataset& rows, Storage<float>& room) const;

  /// No value in the projection of a row of the base is larger.
  [[nodiscard]] double largest() const;

  /// If a row of the base has up to this key for a query, their projections have up to the result. `norm` is the
  /// squared length of the query's.
  [[nodiscard]] double widest_key(double norm, double key) const;

 private:
  static constexpr int64_t kSampleRows = 4096;

  const Base& base_;
  int64_t width_;
  double error_;  // A projected row's squared length is the row's own, and this share more.
  double share_ = 0;
  Matrix<double> axes_;
};

}  // namespace nearkit::detail
