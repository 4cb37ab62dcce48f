// The screens with rows in the lanes.
#pragma once

#include "kernels/panels.h"
#include "search/host/screen.h"

namespace nearkit::detail {

class NarrowScreen final : public Screen {
 public:
  NarrowScreen(Context& context, const Dataset& dataset, const Frame& frame, ScreenKind kind);

  void set_centers(const Matrix<double>& centers, const Groups& groups) override;
  void load(const Block& block, Indices, int worker) override { workers_[worker].begin = block.begin; }
  void nearest(Indices rows, CenterRange centers, const Nearest& out, int worker) override;
  LowerBounds lower_bounds(Indices rows, CenterRange centers, int worker) override;

 private:
  struct Worker {
    int64_t begin = 0;
    RowScratch rows;
    Storage<float> columns, bounds;
  };

  /// Calls f(columns, first, count) on transposed tiles of the rows. `count` is rounded up to the kernel's tile.
  template <class F>
  void for_each_tile(Indices rows, Worker& worker, const F& f) const;

  const Dataset& dataset_;
  const Frame& frame_;
  Target target_;
  ScreenKind kind_;
  Kernel<kernels::ToColumns> to_columns_;
  Kernel<kernels::NearestNarrow> nearest_;
  Kernel<kernels::LowerBoundsNarrow> lower_bounds_;
  int tile_;
  NarrowCenters centers_;
  PerWorker<Worker> workers_;
};

}  // namespace nearkit::detail
