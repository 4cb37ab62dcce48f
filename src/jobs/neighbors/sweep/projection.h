// Rows in half as many columns, which are no further apart than before: their coordinates along the principal axes of
// the base, and the length of what those leave out. docs/internals/proofs.md has the bound.
#pragma once

#include "jobs/neighbors/base.h"

namespace nearkit::detail {

class Projection {
 public:
  /// A power of the covariance matrix gives the axes, and wider rows would make that too slow.
  static constexpr int64_t kLeastCols = 64, kMostCols = 1024;

  /// The columns of a projected row.
  static int64_t width(int64_t cols) { return EncodedRows::padded_cols(cols / 2); }

  /// What the constructor takes, in products of float32 and in bytes.
  static int64_t products(int64_t cols) { return (kSampleRows + 32 * cols) * cols * cols; }
  static int64_t bytes(int64_t cols) { return (3 * kSampleRows + 6 * cols) * cols * kBytes<float>; }

  /// The base must outlive this.
  Projection(Context& context, const Base& base);

  /// The share of a sample's variance that lies along the axes. At 0 there are no axes.
  [[nodiscard]] double share() const { return share_; }

  /// Whether these rows can be put in the base's frame as they are.
  [[nodiscard]] bool takes(const Dataset& rows) const;

  /// The projected rows, under l2. They lie in `room`.
  Dataset apply(Context& context, const Dataset& rows, Storage<float>& room) const;

  /// If a row of the base has up to this key for a query, their projections have up to the result.
  [[nodiscard]] double widest_key(std::span<const float> projected_query, double key) const;

 private:
  static constexpr int64_t kSampleRows = 4096;

  const Base& base_;
  int64_t width_;
  double error_;  // A projected row's squared length is the row's own, and this share more.
  double share_ = 0;
  Matrix<double> axes_;
};

/// What a sweep screens in place of the base and the queries.
struct ProjectedInput {
  const Projection& projection;
  const Base& base;
  const Dataset& queries;

  [[nodiscard]] double widest_key(int64_t query, double key) const {
    const auto* values = static_cast<const float*>(row_range(queries.raw.view(), query, 1).data());
    return projection.widest_key({values, static_cast<size_t>(queries.cols())}, key);
  }
};

}  // namespace nearkit::detail
