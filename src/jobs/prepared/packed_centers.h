// An Assigner's centers, packed for a screen. The rows are not known yet, so the frame comes from the centers alone.
#pragma once

#include "data/distances.h"
#include "jobs/neighbors/sweep/query_block.h"
#include "kernels/argmin.h"
#include "search/host/screen.h"

namespace nearkit::detail {

/// With rows in the lanes, for narrow rows under l2.
class NarrowPacking {
 public:
  struct Scratch {
    Storage<float> columns;
    NearestStorage nearest;
    Storage<int32_t> doubts;
  };

  /// Takes dense float64 centers.
  [[gnu::cold]] NarrowPacking(Target target, const Dataset& centers);

  /// No value in a row may be larger.
  [[nodiscard]] double largest() const { return largest_; }

  /// Makes room for label().
  void reserve(int64_t rows, int64_t cols, Scratch& scratch) const;

  /// Writes a label for each row, and returns the rows where that is in doubt.
  Indices label(const Array& rows, int32_t* labels, Scratch& scratch) const;

 private:
  /// One line more than the tiles, so that the columns do not share cache sets.
  [[nodiscard]] int64_t column_stride(int64_t rows) const { return round_up(rows, tile_) + 16; }

  Target target_;
  double largest_;
  Frame frame_;
  Kernel<kernels::NearestNarrow> nearest_;
  int tile_;
  NarrowCenters centers_;
  kernels::NarrowRun run_;
};

/// With centers in the lanes, for any rows. The centers take the place of a base, and the rows that of its queries.
class WidePacking {
 public:
  struct Scratch {
    QueryBlock block;
    RowScratch rows;
    Storage<float> scores, minima, lowest;
    Storage<int32_t> pair_rows, pair_labels;
    Storage<double> pair_distances, best;
  };

  /// Takes dense float64 centers, which must outlive this.
  [[gnu::cold]] WidePacking(Context& context, const Dataset& centers, Scratch& scratch);
  WidePacking(const WidePacking&) = delete;
  WidePacking& operator=(const WidePacking&) = delete;

  /// The most rows for one call.
  [[nodiscard]] int block_rows() const;

  /// Writes the exact labels of checked rows, which `tile` holds as the distance takes them. Returns the number of
  /// float64 distances that it took.
  int64_t label(const Dataset& rows, const Array& tile, int32_t* labels, Scratch& scratch) const;

 private:
  /// The kernel for one height of tile.
  struct Schedule {
    Schedule(Target target, ElementType type, std::string_view variant)
        : kernel(target, type, variant), tile_rows(kernel.parameter("tile")) {}
    Kernel<kernels::ScoresWide> kernel;
    int tile_rows;
  };

  void pack(Context& context, ElementType type);
  void score(int count, Scratch& scratch) const;

  Target target_;
  Base base_;
  PackedBase packed_;
  std::optional<Schedule> many_, few_;
  std::optional<kernels::PanelRun> run_;
};

/// As distance_kernel(), which would link the dot products too.
Kernel<kernels::PairDistances> center_distances(Target target, const Array& rows, Metric metric);

inline Array as_array(const Dataset& dense_centers) {
  return Array::matrix(static_cast<const double*>(dense_centers.raw.view().data()), dense_centers.rows(),
                       dense_centers.cols());
}

}  // namespace nearkit::detail
