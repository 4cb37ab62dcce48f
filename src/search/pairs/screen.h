// The steps of the pipeline that work in the frame: pack, limit, mark and refine. They rule out pairs, and decide none.
#pragma once

#include "data/parts/device_rows.h"
#include "search/methods.h"
#include "search/pairs/centers.h"
#include "search/pairs/list.h"

namespace nearkit::detail {

class PairScreen {
 public:
  /// Whether the pairs are marked in 8 bits, and not in float32.
  static bool takes_bytes(int64_t cols, int64_t most_centers, const Methods& methods);
  static Footprint footprint(int64_t cols, int64_t most_centers, bool bytes, int64_t problems = 1);

  /// The frame has to cover all the centers to come. set_centers takes up to `most_centers` for each of its problems.
  PairScreen(const Chunks& chunks, DeviceFrame frame, DeviceRows& rows, int64_t most_centers, bool bytes);

  /// Packs float64 centers, which are points as the rows' are.
  void set_centers(const Array& centers);
  /// In place of that, takes centers that are in the frame already.
  void use_centers(const CenterRun& run) { centers_ = run; }

  [[nodiscard]] int64_t centers_each() const { return centers_.count; }

  /// Gives each row a center that is at least nearly its nearest.
  void guess(const Block& chunk, const Array& labels);

  /// Each sets the rows' limits: to their distances from these centers, or to those whose squares, times the factor,
  /// are the last in each row of a matrix.
  void limit_by_labels(const Block& chunk, const Array& all_rows, const Array& labels);
  void limit_by_squares(const Array& squares, double factor = 1) const;
  [[nodiscard]] Array limits(const Block& chunk) const { return limits_.first(chunk.size); }

  /// Marks the pairs that may be within their row's limit.
  void mark(const Block& chunk, PairList& list);

  /// Fills in the bounds.
  void refine(const Block& chunk, const Pairs& pairs);

  kernels::PackedPairs packed(const Block& chunk);

 private:
  Array framed(const Block& chunk);

  const Chunks& chunks_;
  DeviceRows& rows_;
  DeviceFrame frame_;
  bool bytes_;
  int64_t cols_;
  DeviceArray limits_;
  ChunkedArray framed_, packed_, terms_;
  FramedCenters own_centers_;
  CenterRun centers_;
};

}  // namespace nearkit::detail
