// The 16-bit screen, for few centers and many passes. The rows lie in the lanes. A block is encoded when it is
// first loaded, so that the rest of that pass finds its rows in cache.
#pragma once

#include "data/distances.h"
#include "search/host/int16_rows.h"
#include "search/host/screen.h"

namespace nearkit::detail {

class Int16Screen final : public Screen {
 public:
  Int16Screen(Context& context, const Dataset& dataset, const Frame& frame, int64_t blocks);

  /// Picking transposed rows takes a cache line for each pair of columns, which pays only while those are few or all in
  /// cache. A kernel's strides have 32 bits, which also bounds the length of a transposed column.
  static Int16Rows::Layout layout_for(const Dataset& dataset) {
    constexpr int64_t kFewCols = 32, kCachedValues = 1 << 14;
    const bool pays =
        dataset.cols() <= kFewCols || round_up(dataset.rows(), kRowPadding) * dataset.cols() <= kCachedValues;
    return pays && dataset.rows() < 1 << 29 ? Int16Rows::Layout::transposed : Int16Rows::Layout::row_major;
  }

  /// What the constructor allocates.
  static int64_t bytes(const Dataset& dataset) {
    return Int16Rows::bytes(dataset.rows(), dataset.cols(), layout_for(dataset));
  }

  void set_centers(const Matrix<double>& centers, const Groups& groups) override;
  void load(const Block& block, Indices rows, int worker) override;
  void nearest(Indices rows, CenterRange centers, const Nearest& out, int worker) override;
  LowerBounds lower_bounds(Indices rows, CenterRange centers, int worker) override;

 private:
  struct Worker {
    Block block;
    Int16Rows::Scratch encoding;
    Storage<int32_t> columns;
    Storage<float> steps, bounds;
  };

  [[nodiscard]] std::string_view variant() const {
    return rows_.layout() == Int16Rows::Layout::row_major ? "wide" : "narrow";
  }

  /// Calls f(tile, first, count, the next tile's rows) on tiles of the rows. `count` is rounded up to the kernel's
  /// tile.
  template <class F>
  void for_each_tile(Indices rows, Worker& worker, const F& f) const;
  [[nodiscard]] kernels::Int16Run run(CenterRange centers) const;

  Context& context_;
  const Frame& frame_;
  Int16Rows rows_;
  std::vector<uint8_t> encoded_;  // For each block.
  Kernel<kernels::GatherColumns> gather_columns_;
  Kernel<kernels::NearestInt16> nearest_;
  Kernel<kernels::LowerBoundsInt16> lower_bounds_;
  int tile_, panel_;
  std::optional<Int16Rows> centers_;
  std::vector<float> center_norms_, center_steps_;
  float largest_norm_ = 0;
  PerWorker<Worker> workers_;
};

}  // namespace nearkit::detail
