// The steps of the pipeline that work in the frame: pack, limit, mark and refine. They rule out pairs, and decide none.
#pragma once

#include "data/device_rows.h"
#include "kernels/pairs.h"
#include "search/frame.h"
#include "search/methods.h"
#include "search/pairs/list.h"

namespace nearkit::detail {

class PairScreen {
 public:
  /// Whether the pairs are marked in 8 bits, and not in float32.
  static bool takes_bytes(int64_t cols, int64_t most_centers, const Methods& methods);
  static Footprint footprint(int64_t cols, int64_t most_centers, bool bytes);

  /// The dataset only gives the frame. Its coordinate_bound has to cover all the rows, and all the centers to come.
  PairScreen(const Chunks& chunks, const Dataset& dataset, DeviceRows& rows, int64_t most_centers, bool bytes);

  /// Packs float64 centers, which are points as the dataset's are.
  void set_centers(const Array& centers);

  /// Gives each row a center that is at least nearly its nearest.
  void guess(const Block& chunk, const Array& labels);

  /// Each sets the rows' limits: to their distances from these centers, or to those whose squares these are.
  void limit_by_labels(const Block& chunk, const Array& labels);
  void limit_by_squares(const Array& squares) const;
  [[nodiscard]] Array limits(const Block& chunk) const { return limits_.first(chunk.size); }

  /// Marks the pairs that may be within their row's limit.
  void mark(const Block& chunk, PairList& list);

  /// Fills in the bounds.
  void refine(const Block& chunk, const Pairs& pairs);

 private:
  Array framed(const Block& chunk);
  kernels::PackedPairs packed(const Block& chunk);
  [[nodiscard]] Array framed_centers() const { return centers_.matrix(center_count_, cols_); }
  void frame(const Array& points, const Array& values) const;
  [[nodiscard]] Array packed_view(const DeviceArray& bytes, ElementType type, int64_t rows, int64_t group) const;

  const Chunks& chunks_;
  DeviceRows& rows_;
  Frame frame_;
  bool bytes_;
  int64_t cols_, slabs_, center_count_ = 0;
  DeviceArray origin32_, origin64_, limits_;
  ChunkedArray framed_, packed_, terms_;
  DeviceArray centers_, packed_centers_, center_terms_, extremes_;
};

}  // namespace nearkit::detail
