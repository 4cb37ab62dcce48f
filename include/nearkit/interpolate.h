// Inverse-distance interpolation of scattered points.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "nearkit/execution.h"
#include "nearkit/matrix.h"

namespace nearkit {

enum class InterpolateMode {
  mean,     ///< The weighted mean of each value column.
  majority  ///< The class with the largest total weight, and the lowest on a tie. Takes one column of integers.
};

struct InterpolateOptions {
  /// The neighbours of each query. With fewer points, all are used.
  int64_t k = 11;
  /// A neighbour weighs 1 / distance^power. At least 0.
  double power = 1;
  InterpolateMode mode = InterpolateMode::mean;
  /// Points at a greater distance do not count.
  double radius = std::numeric_limits<double>::infinity();
  /// Coordinates are longitude and latitude in degrees, and distances are kilometers along a great circle.
  bool lonlat = false;
  Execution execution{};
};

struct Bounds {
  double xmin = 0, ymin = 0, xmax = 0, ymax = 0;
  bool operator==(const Bounds&) const = default;
};

/// Queries at the centers of cells, row after row. Row 0 is north, at ymax.
struct Grid {
  int64_t width = 0, height = 0;
  /// The outer edges. None takes the points' extent, and widens a side of no length to make the cells square.
  /// Under lonlat, an xmin above xmax crosses the date line, and so does the extent where that keeps it below 180
  /// degrees.
  std::optional<Bounds> bounds{};
  /// A strip of the grid, whose cells get the same bits as in the whole. No rows means all from the first on.
  int64_t first_row = 0, rows = 0;
};

struct InterpolateResult {
  /// Under mean, a row for each query and a column for each value column. NaN where no point is within the radius.
  Matrix<double> values;
  /// Under majority, each query's class, or `no_class` where no point is within the radius.
  std::vector<int64_t> classes;
  int64_t no_class = 0;  ///< -9999, or if that is a class, the first below it that is not.
  Bounds bounds;         ///< The edges of the whole grid, where the queries were one.
  std::string target;    ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Estimates the values at each query from its k nearest points: those that float64 arithmetic picks, and the lowest
/// index on a tie. A query within 1e-10 of points takes their plain mean or vote, however many they are. `values` has
/// a row for each point, and a point with a NaN among its values is skipped with a warning.
///
/// Means are within 1e-6 of float64's, relative to the range of the values. Votes are the same on every target.
InterpolateResult interpolate(const MatrixView& points, const MatrixView& values, const MatrixView& queries,
                              const InterpolateOptions& options = {});
InterpolateResult interpolate(const MatrixView& points, const MatrixView& values, const Grid& grid,
                              const InterpolateOptions& options = {});

struct QueryOptions {
  /// An empty target or profile is the one that the interpolator was built with.
  Execution execution{};
};

/// Points that are checked and indexed once, and queried many times. It holds its own copy of them and their values.
/// It never changes, so any number of threads may query it at once, and its copies share their memory.
class Interpolator {
 public:
  /// The options hold for every query, except `execution`, which is for building.
  Interpolator(const MatrixView& points, const MatrixView& values, const InterpolateOptions& options = {});
  Interpolator(const Interpolator&) = default;  // Declared so that a move is a copy, and leaves no empty index.
  Interpolator& operator=(const Interpolator&) = default;
  ~Interpolator() = default;

  /// Give the bits and the warnings that interpolate() gives. A memory limit does not count the index.
  [[nodiscard]] InterpolateResult interpolate(const MatrixView& queries, const QueryOptions& options = {}) const;
  [[nodiscard]] InterpolateResult interpolate(const Grid& grid, const QueryOptions& options = {}) const;

  /// The points that were not skipped.
  [[nodiscard]] int64_t size() const;
  /// About how much memory the index holds.
  [[nodiscard]] int64_t bytes() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace nearkit
