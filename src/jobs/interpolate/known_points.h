// The checked options, points and values of an interpolation, with their index.
#pragma once

#include <optional>

#include "jobs/interpolate/sphere.h"
#include "jobs/neighbors/index/index.h"
#include "nearkit/interpolate.h"
#include "runtime/storage.h"
#include "tree/point_tree.h"

namespace nearkit::detail {

/// A query this near a point takes its value.
constexpr double kCoincident = 1e-10;

/// The largest squared distance whose root is at most `distance`.
double squared_limit(double distance);

/// Throws for a coordinate that is not finite, is too large to square, or is no latitude.
Dataset check_coordinates(Context& context, std::string_view name, const MatrixView& view, bool lonlat);

/// Points are numbered in the caller's order, without those that were skipped.
struct KnownPoints {
  KnownPoints(Context& context, const MatrixView& points, const MatrixView& caller_values,
              const InterpolateOptions& options);

  [[nodiscard]] int64_t bytes() const;

  int64_t count = 0, skipped = 0, cols, value_cols;
  int k = 1;  // At most the count.
  double power, radius;
  bool majority, lonlat;

  Storage<double> values;        // Row after row. Under majority, positions in `classes`.
  std::vector<int64_t> classes;  // In order.
  int64_t no_class = -9999;
  Bounds extent;                // For two columns.
  std::vector<LonLat> degrees;  // Under lonlat, where the tree has unit vectors.

  std::optional<PointTree> tree;
  std::optional<PreparedBase> wide;  // For more columns than the tree takes.

 private:
  [[nodiscard]] int64_t index_bytes() const;
  std::vector<int32_t> read_values(const MatrixView& view);
  void number_classes(Context& context, const MatrixView& view, const std::vector<int32_t>& kept);
  void build_index(Context& context, const Dataset& checked, const std::vector<int32_t>& kept);
};

/// For points that have no value.
std::string skipped_warning(int64_t count);

}  // namespace nearkit::detail
