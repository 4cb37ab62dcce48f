// The screens with rows in the lanes.
#pragma once

#include "search/packed_centers.h"

namespace nearkit::detail {

class NarrowScreen final : public Screen {
 public:
  NarrowScreen(Context& context, const Dataset& dataset, const Frame& frame, ScreenKind kind);

  void set_centers(const Matrix<double>& centers, const Groups& groups) override;
  void load(const Block& block, Picks, int worker) override { workers_[worker].begin = block.begin; }
  void nearest(Picks rows, int group, const Nearest& out, int worker) override;
  LowerBounds lower_bounds(Picks rows, int group, int worker) override;

 private:
  struct Worker {
    int64_t begin = 0;
    RowScratch rows;
    Storage<float> columns, bounds;
  };

  /// Calls f(columns, first, count) on transposed tiles of the rows. `count` is rounded up to the kernel's tile.
  template <class F>
  void for_each_tile(Picks rows, Worker& worker, const F& f) const;
  [[nodiscard]] Array group_centers(int group) const;
  [[nodiscard]] Array group_norms(int group) const;

  const Dataset& dataset_;
  const Frame& frame_;
  Target target_;
  ScreenKind kind_;
  Kernel to_columns_, nearest_, lower_bounds_;
  int tile_, panel_;
  const Groups* groups_ = nullptr;
  PackedCenters packed_;
  PerWorker<Worker> workers_;
};

}  // namespace nearkit::detail
