// What a search of the tree is asked, and what it hands back.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string_view>

#include "kernel_limits.h"

namespace nearkit::detail {

/// The distance in a slot that holds no neighbour.
constexpr double kAbsent = std::numeric_limits<double>::max();

/// The k nearest points, of those whose squared distance is at most `limit`. k is at most the number of points.
struct Neighborhood {
  int k = 1;
  double limit = kAbsent / 2;
  std::string_view stage = "interpolate";  // What reports of progress call the search.
};

/// Ordered by distance and then by index.
struct TreeNeighbor {
  double distance;
  int32_t index;
  int32_t position;  // In the tree's own order.

  bool operator<(const TreeNeighbor& other) const {
    return distance < other.distance || (distance == other.distance && index < other.index);
  }
};

/// The exact neighbours of some queries, in rows that follow no order. A query may have several equal rows.
struct NeighborTable {
  int64_t rows = 0, stride = 0;
  int slots = 0;                     // At least 1, and k unless no row has so many neighbours.
  const int64_t* queries = nullptr;  // Each row's query.
  const double* at = nullptr;        // [col * stride + row]: where it is.
  /// [slot * stride + row], by rising distance and then index. The position of an absent neighbour means nothing.
  double* distances = nullptr;
  int32_t* positions = nullptr;
  std::span<const int32_t> points{};  // The index of the point at each position. Not empty.

  [[nodiscard]] double distance(int64_t row, int slot) const { return distances[slot * stride + row]; }
  [[nodiscard]] int32_t index(int64_t row, int slot) const { return points[positions[slot * stride + row]]; }
};

/// May change the distances. Called on all the threads.
using UseNeighbors = std::function<void(const NeighborTable&, int worker)>;

/// Writes consecutive rows in float64, one after another. Called on all the threads.
using ReadRows = std::function<void(int64_t begin, int count, double* out)>;

/// The centers of some whole rows of a grid's cells. Query 0 is the first cell of `first_row`.
struct Cells {
  double left = 0, top = 0, cell_width = 0, cell_height = 0;
  int64_t width = 0, first_row = 0, rows = 0;

  [[nodiscard]] double x(int64_t col) const { return left + (static_cast<double>(col) + 0.5) * cell_width; }
  [[nodiscard]] double y(int64_t row) const { return top - (static_cast<double>(first_row + row) + 0.5) * cell_height; }
};

}  // namespace nearkit::detail
