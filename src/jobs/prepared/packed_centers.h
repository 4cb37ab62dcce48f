// An Assigner's centers, packed for a screen. The rows are not known yet, so the frame comes from the centers alone.
#pragma once

#include "data/distances.h"
#include "jobs/neighbors/sweep/query_block.h"
#include "kernels/argmin.h"
#include "search/host/screen.h"

namespace nearkit::detail {

/// Labels narrow float rows under l2 by all their distances in float64.
struct DirectSearch {
  Target target;
  Kernel<kernels::Argmin> floats{target, ElementType::float32}, doubles{target, ElementType::float64};

  void operator()(const Array& rows, const Array& centers, int32_t* labels, double* distances) const;
};

/// With rows in the lanes, for narrow rows under l2.
class NarrowPacking {
 public:
  struct Scratch {
    Storage<float> columns;
    NearestStorage nearest;
    Storage<int32_t> doubts;
    RowScratch doubtful;
    Storage<double> distances;
  };

  /// Takes dense float64 centers, which must outlive this.
  [[gnu::cold]] NarrowPacking(Target target, const Dataset& centers);

  /// Writes the exact labels of float rows, which `tile` holds. No value in them is above `largest`.
  void label(const Rows& rows, const Array& tile, double largest, int32_t* labels, Scratch& scratch) const;

 private:
  Target target_;
  Array exact_;
  DirectSearch direct_{target_};
  double largest_;  // The frame holds no larger value.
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
