// The screen for sparse rows: float32 dot products over a row's entries, with the centers in the lanes. The frame only
// scales them. A product's rounding grows with the row's entries, and not with the columns.
#pragma once

#include "search/host/screen.h"

namespace nearkit::detail {

class SparseScreen final : public Screen {
 public:
  SparseScreen(Context& context, const Dataset& dataset, const Frame& frame);

  void set_centers(const Matrix<double>& centers, const Groups& groups) override;
  void load(const Block& block, Indices rows, int worker) override;
  void nearest(Indices rows, CenterRange centers, const Nearest& out, int worker) override;
  LowerBounds lower_bounds(Indices rows, CenterRange centers, int worker) override;

 private:
  /// The loaded rows' entries in the frame, and for each row of the block where they are.
  struct Worker {
    std::vector<int32_t> columns;
    std::vector<float> values;
    std::array<int32_t, kMaxBlockRows> starts, counts;
    std::array<float, kMaxBlockRows> norms, errors;
    int32_t most_count = 0;
    Storage<float> bounds;
    NearestStorage unused;
    RowScratch rows;
  };

  LowerBounds scan(Indices rows, CenterRange centers, const Nearest& out, Worker& worker) const;

  Context& context_;
  const Rows& points_;
  const Frame& frame_;
  Kernel<kernels::LowerBoundsSparse> kernel_;
  int panel_ = 0, tile_ = 0;
  int64_t stride_ = 0;
  Storage<float> centers_;  // (center, col)
  Storage<uint8_t> used_;   // Whether any center has a value in a column. The others are neither written nor read.
  std::vector<float> norms_, lengths_;
  PerWorker<Worker> workers_;
};

}  // namespace nearkit::detail
